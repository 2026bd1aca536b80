"""Decides whether a task's landing may be queued yet, given the tasks that come before it."""

from django.utils.translation import gettext as _

from reviews.diffs.work import Work
from reviews.landing.models import Landing
from tasks.lib.errors import Refused
from tasks.models import Status, Task


class NotItsTurn(Refused):
    """Other tasks must land first."""


def queued_ahead(task: Task) -> list[int]:
    """Return the ids of the tasks whose landings would come before one of `task` that is queued now."""
    landings = Landing.objects.active().filter(kind=Landing.Kind.LAND, task__resolution="").exclude(task=task)
    return list(landings.filter(parts__worktree__repository__in=task.repository_ids).values_list("task", flat=True))


def require_turn(task: Task, works: list[Work], is_pull_request: bool = False) -> None:
    """Refuse a landing unless each blocker, and each task that the work is stacked on, has landed or is queued.

    A pull request would publish the commits below stacked work, so it waits until that is back on its base.
    """
    stacked = [base for work in works if (base := work.stack_base())]
    if is_pull_request and not stacked:
        return
    ahead = [] if is_pull_request else queued_ahead(task)
    blockers = task.links_back.blocking().exclude(before__in=ahead)
    below = Task.with_deleted.filter(pk__in=[pk for base in stacked for pk in base.task_ids]).exclude(pk__in=ahead)
    if ids := list(blockers.values_list("before", flat=True)[:10]):
        cause = _("Task %(id)s waits on %(others)s; close or unlink that first.")
    elif ids := list(below.exclude(resolution=Status.DONE).values_list("pk", flat=True)[:10]):
        cause = _("Task %(id)s is stacked on %(others)s, which has not landed; update it from its base first.")
    elif is_pull_request:
        cause = _("Task %(id)s is still stacked on work that has landed since; update it from its base first.")
    else:
        return
    raise NotItsTurn(cause % {"id": task.pk, "others": ", ".join(f"#{pk}" for pk in ids)})
