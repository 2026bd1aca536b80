"""The workflow tools `research`, `docs` and `cleanup`."""

from collections.abc import Callable

from django.db import transaction
from django.utils.translation import gettext as _

from agents.context.material import NOTICE, material
from agents.processes.models import Process
from agents.runs.models import Run
from agents.workflows.definition import FAILED, PASSED
from agents.workflows.extensions.plugin_api import Call, PluginApi
from agents.workflows.models import Visit
from agents.worktrees import sides
from agents.worktrees.services import HasUnlandedWork, remove_worktree
from items.models import Item
from items.services.research import start_docs, start_research
from tasks.lib.errors import Invalid, find
from tasks.lib.text import clip
from tasks.models import Task

FETCH_LOOK_SECONDS = 1


def register(agentic: PluginApi) -> None:
    agentic.tool(writes=False)(research)
    agentic.tool(writes=False)(docs)
    agentic.tool(outcomes=[PASSED], writes=False, is_for_whole_task=True)(cleanup)


def visit_of(step: Call) -> Visit:
    return Visit.objects.select_related("enrollment__task").get(pk=step.visit_id)


def research(step: Call, topic: str = "", limit: str = "5") -> tuple[str, str]:
    """Searches the web for the topic, or the task's title, and links the report to the task."""
    return _report(step, lambda task: start_research(topic or task.title, task, limit=_number(limit)))


def docs(step: Call, library: str, query: str = "", limit: str = "20") -> tuple[str, str]:
    """Fetches the documentation of a library, and links it to the task."""
    return _report(step, lambda task: start_docs(library, task, query, _number(limit)))


def cleanup(step: Call) -> tuple[str, str]:
    """Removes the task's worktrees but those with unlanded work. After “pr-checkout” it removes only that one."""
    visit = visit_of(step)
    worktrees = visit.enrollment.task.worktrees.active().filter(
        **({"pk": visit.worktree_id} if visit.worktree_id else {})
    )
    if (
        Run.objects.active().filter(session__worktree__in=worktrees).exists()
        or Process.objects.holding_up().filter(worktree__in=worktrees).exists()
    ):
        step.wait(2)
    in_use = Process.objects.active().filter(kind=Process.Kind.TERMINAL, worktree__in=worktrees)
    kept = []
    for worktree in worktrees.exclude(pk__in=in_use.values("worktree")):  # The inbox offers those later.
        try:
            (sides.remove if worktree.is_side else remove_worktree)(worktree, only_if_landed=True)
        except HasUnlandedWork as cause:
            kept.append(str(cause))
    return PASSED, "\n".join(kept)


def once(visit: Visit, start: Callable[[], int]) -> int:
    """Call `start` once for each try at the step, also across a crash, and return the id that it gave."""
    with transaction.atomic():
        if (asked := visit.state.get("asked", {})).get("at") != str(visit.began_at):
            asked = {"at": str(visit.began_at), "id": start()}
            Visit.objects.filter(pk=visit.pk).update(state=visit.state | {"asked": asked})
    return asked["id"]


def _report(step: Call, start: Callable[[Task], Item]) -> tuple[str, str]:
    visit = visit_of(step)
    item = find(Item, once(visit, lambda: start(visit.enrollment.task).pk))
    if item.wanted_at:
        step.wait(FETCH_LOOK_SECONDS)
    if item.fetch_error:
        return FAILED, item.fetch_error
    return PASSED, f"Item {item.pk}. {NOTICE}\n{material(clip(item.content, 6000))}"


def _number(text: str) -> int:
    if not text.isdecimal():
        raise Invalid(_("Its “limit” must be a whole number."))
    return int(text[:9])
