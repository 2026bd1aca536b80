"""The pages of the timeline and the log of requests."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from tasks import inbox
from tasks.filters import OperationFilters
from tasks.lib.web.pagination import page_of
from tasks.models import Event, Operation


def timeline(request: HttpRequest) -> HttpResponse:
    events = Event.objects.exclude(type=inbox.CHANGED).select_related("task")
    return render(request, "tasks/activity.html", {"page": page_of(request, events, 100)})


def operations(request: HttpRequest) -> HttpResponse:
    filters = OperationFilters(request.GET, Operation.objects.all())
    return render(request, "tasks/operations.html", {"page": page_of(request, filters.rows, 100), "form": filters.form})
