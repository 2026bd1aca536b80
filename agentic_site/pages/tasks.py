"""The task page's frame. Each area supplies its own panels."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from agentic_site.pages import device
from agents import panels as agent_panels
from agents.runs import conversation
from agents.workflows import panels as workflow_panels
from items import panels as item_panels
from reviews import panels as review_panels
from tasks import panels
from tasks.lib.errors import find
from tasks.lib.web.pagination import page_of
from tasks.lib.web.responses import is_refresh
from tasks.models import Task

TABS = ("details", "diff", "context", "checks", "comments", "workflow", "checkpoints", "timeline")


def detail(request: HttpRequest, task_id: int) -> HttpResponse:
    tasks = Task.with_deleted.select_related("group", "parent", "stack_entry")
    task = find(tasks.prefetch_related("repository_links", "tags"), task_id)
    if task.deleted_at:
        return render(
            request,
            "agentic_site/pages/deleted_task.html",
            {"task": task, "why": task.events.filter(type="deleted").first()},
        )
    tab = next((each for each in TABS if each == request.GET.get("tab")), TABS[0])
    context: dict[str, object] = {
        "task": task,
        "tab": tab,
        "conversation": None if is_refresh(request) else conversation.window("task", task.pk),
        **panels.task_panels(request, task, tab),
        **item_panels.task_panels(request, task, tab),
        **agent_panels.task_panels(task),
        **workflow_panels.task_panels(task),
    }
    context |= review_panels.task_panels(request, task, tab, context)
    context["layout"] = layout = device.choice(request, "layout", ("unified", "split"), "unified")
    if tab == "checkpoints":
        context["page"] = page_of(request, task.checkpoints.prefetch_related("runs_after", "runs_before"), 30)
    response = render(request, "agentic_site/pages/task.html", context)
    if "layout" in request.GET and not is_refresh(request):
        device.remember(response, "layout", layout)
    return response
