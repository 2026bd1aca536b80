"""The task page's frame. Each area supplies its own panels."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from agentic_site.pages import device
from agents import panels as agent_panels
from agents.runs import conversation
from agents.terminals import panels as terminal_panels
from agents.workflows import panels as workflow_panels
from items import panels as item_panels
from reviews import panels as review_panels
from reviews.files import panels as file_panels
from tasks import panels
from tasks.lib.errors import find
from tasks.lib.json_types import JsonObject
from tasks.lib.web.pagination import page_of
from tasks.lib.web.responses import is_refresh
from tasks.models import Task

# These fill their panel, and on a narrow screen take the conversation's place.
TOOL_TABS = ("diff", "files", "terminal", "preview")
TABS = ("details", "context", "checks", "comments", "workflow", "checkpoints", "timeline", *TOOL_TABS)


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
    context: JsonObject = {
        "task": task,
        "tab": tab,
        "conversation": None if is_refresh(request) else conversation.window("task", task.pk),
        **panels.task_panels(request, task, tab),
        **item_panels.task_panels(request, task, tab),
        **agent_panels.task_panels(task),
        **workflow_panels.task_panels(task),
    }
    context |= review_panels.task_panels(request, task, tab, context)
    context |= file_panels.task_panels(request, tab, context["active_worktrees"], context.get("last_run"))
    context |= terminal_panels.task_panels(request, task, tab, context["processes"])
    if (tab == "diff" and not context["worktrees"]) or (tab == "files" and not context["files_worktree"]):
        context["tab"] = TABS[0]
    context["is_tool_tab"] = context["tab"] in TOOL_TABS
    context["layout"] = layout = device.choice(request, "layout", ("unified", "split"), "unified")
    if tab == "checkpoints":
        context["page"] = page_of(request, task.checkpoints.prefetch_related("runs_after", "runs_before"), 30)
    response = render(request, "agentic_site/pages/task.html", context)
    if "layout" in request.GET and not is_refresh(request):
        device.remember(response, "layout", layout)
    return response
