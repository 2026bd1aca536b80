from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from agents.models import Plan
from reviews.workflows.prototypes import prototypes_of
from tasks.errors import find


def compare(request: HttpRequest, plan_id: int) -> HttpResponse:
    plan = find(Plan, plan_id)
    return render(request, "reviews/prototypes.html", {"plan": plan, "prototypes": prototypes_of(plan)})
