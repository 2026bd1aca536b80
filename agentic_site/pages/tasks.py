"""The task list and the task page's frame. Each area supplies its own panels."""

from typing import Any

from django.db.models import Count
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from agents import conversation, panels
from tasks.errors import find
from tasks.filters import TaskFilters
from tasks.models import Gate, Priority, Repository, RepositoryGroup, Status, Task
from tasks.web.paging import page_of
from tasks.web.responses import is_refresh

TABS = ("details", "checkpoints", "timeline")


def home(request: HttpRequest) -> HttpResponse:
    counts = dict(Task.objects.order_by().values_list("status").annotate(Count("pk")))
    if not counts:
        return render(
            request, "site/welcome.html", {"repositories": Repository.objects.all()[:20], **panels.harness_choices()}
        )
    is_narrowed = request.GET.get("status") or request.GET.get("q")
    tasks = TaskFilters(request.GET, Task.objects.all() if is_narrowed else Task.objects.in_flight()).rows
    return render(
        request,
        "site/tasks.html",
        {
            "page": page_of(request, tasks.with_repositories().defer("description", "next_steps"), 50),  # type: ignore[attr-defined]
            "statuses": [(status.value, status.label, counts.get(status, 0)) for status in Status],
        },
    )


def detail(request: HttpRequest, task_id: int) -> HttpResponse:
    task = find(Task.with_deleted.select_related("group").prefetch_related("repository_links"), task_id)
    if task.deleted_at:
        return render(request, "site/deleted_task.html", {"task": task})
    context: dict[str, Any] = {
        "task": task,
        "tab": tab if (tab := request.GET.get("tab")) in TABS else TABS[0],
        "gate": task.gates.open().first(),
        "statuses": Status.choices,
        "priorities": Priority.choices[::-1],
        "repositories": Repository.objects.all(),
        "groups": RepositoryGroup.objects.all(),
        "conversation": None if is_refresh(request) else conversation.window("task", task.pk),
        **panels.task_panels(task),
    }
    if context["tab"] == "timeline":
        context["page"] = page_of(request, task.events.all(), 50)
    if context["tab"] == "checkpoints":
        context["page"] = page_of(request, task.checkpoints.prefetch_related("runs_after", "runs_before"), 30)
    return render(request, "site/task.html", context)


def inbox(request: HttpRequest) -> HttpResponse:
    return render(
        request, "site/inbox.html", {"page": page_of(request, Gate.objects.open().select_related("task"), 25)}
    )
