"""What a list says of a task's work beside its stage: what its agent is doing, and the size of its change."""

from collections.abc import Collection

from django.db.models import OuterRef, Subquery, Sum

from agents.runs.models import Entry, Run, RunEvent
from reviews.landing.models import WorkSummary
from tasks.models import Task
from tasks.stages import Stage


def add_work_facts(tasks: Collection[Task]) -> None:
    """Give tasks that have a `stage` their `doing` and `size`."""
    ids = [each.pk for each in tasks if not each.resolution]
    summaries = WorkSummary.objects.filter(worktree__task__in=ids, worktree__removed_at=None, files__gt=0).order_by()
    sums = summaries.values_list("worktree__task").annotate(Sum("added"), Sum("removed"))
    sizes = {pk: {"added": added, "removed": removed} for pk, added, removed in sums}
    doing = _doing([each.pk for each in tasks if each.stage == Stage.WORKING])
    for task in tasks:
        vars(task).update(size=sizes.get(task.pk), doing=doing.get(task.pk, ""))


def _doing(task_ids: list[int]) -> dict[int | None, str]:
    """Return the latest tool call of each task's running turn."""
    if not task_ids:
        return {}
    calls = Entry.objects.filter(run=OuterRef("pk"), type=RunEvent.Type.TOOL_CALL).order_by("-first_seq")
    running = Run.objects.running().chats().filter(task__in=task_ids)
    latest = running.values_list("task", Subquery(calls.values("data")[:1]))
    return {pk: str(call.get("command") or call.get("title") or "")[:200] for pk, call in latest if call}
