from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from agents.plans.models import Plan
from reviews.workflow_tools.prototypes import prototypes_of
from tasks.lib.errors import find


def compare(request: HttpRequest, plan_id: int) -> HttpResponse:
    plan = find(Plan, plan_id)
    return render(request, "reviews/workflow_tools/prototypes.html", {"plan": plan, "prototypes": prototypes_of(plan)})
