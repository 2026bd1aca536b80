"""What every page shows around its own content."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

from django.conf import settings
from django.http import HttpRequest, HttpResponse

from agents.panels import working_task_ids
from tasks.models import Event, Gate, Task

SIDEBAR_TASKS = 50


class Shell:
    """Lazy, so that a fragment pays for none of it."""

    is_demo = settings.IS_DEMO

    @cached_property
    def gate_task_ids(self) -> list[int | None]:
        return list(Gate.objects.open().values_list("task_id", flat=True))

    @cached_property
    def working(self) -> set[int | None]:
        return working_task_ids()

    @cached_property
    def tasks(self) -> list[Task]:
        """Those that need you, then the most recently changed."""
        in_flight = Task.objects.in_flight().only("title", "status")
        needy = list(in_flight.filter(pk__in=self.gate_task_ids[:SIDEBAR_TASKS]))
        return needy + [task for task in in_flight[:SIDEBAR_TASKS] if task not in needy]


def shell(request: HttpRequest) -> dict[str, Any]:
    return {"shell": Shell()}


def timeline_position(get_response: Callable[[HttpRequest], HttpResponse]) -> Callable[[HttpRequest], HttpResponse]:
    """Middleware. A page notes the newest event before it reads anything, so its socket misses no later one."""

    def middleware(request: HttpRequest) -> HttpResponse:
        if request.method == "GET" and not request.path.startswith("/api/"):
            request.timeline_position = Event.objects.newest_id()  # type: ignore[attr-defined]
        return get_response(request)

    return middleware
