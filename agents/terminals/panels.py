"""Builds the Terminal and Preview tabs of the task page."""

from collections.abc import Sequence

from django.db.models import F
from django.http import HttpRequest

from agents.job_queue.models import Worker
from agents.processes.models import Process
from tasks.lib.web.pagination import number_in
from tasks.models import Task

KINDS = {tab: kind for kind, tab in Process.TASK_TABS.items()}
MOST_OFFERED = 20


def task_panels(request: HttpRequest, task: Task, tab: str, latest: Sequence[Process]) -> dict[str, object]:
    """Show the process that the address names, else the newest that runs. `latest` are those that the page lists."""
    running = {Process.TASK_TABS.get(each.kind) for each in latest if each.is_active}
    panels: dict[str, object] = {"running_tabs": running}
    if tab not in KINDS:
        return panels
    own = task.processes.filter(kind=KINDS[tab]).select_related("worktree__repository")
    # An ended dev server still says why it ended, where a closed terminal has nothing to say.
    likely = own.active() if tab == "terminal" else own.order_by(F("ended_at").desc(nulls_first=True))
    shown = own.filter(pk=number_in(request, "process")).first() or likely.first()
    return panels | {
        "shown_process": shown,
        "open_processes": list(own.active().light()[:MOST_OFFERED])[::-1],
        "has_no_worker": shown and shown.status == Process.Status.QUEUED and not Worker.objects.alive().exists(),
    }
