from django.db.models import Exists, OuterRef, QuerySet
from django.urls import reverse
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from agents.workflows.models import is_enrolled
from agents.worktrees.models import Worktree
from tasks.inbox import Action, Entry, Kind
from tasks.models import Task


def _left_behind() -> QuerySet[Worktree]:
    is_closed = Exists(Task.objects.filter(pk=OuterRef("task")).exclude(resolution=""))
    return Worktree.objects.active().filter(is_closed, ~is_enrolled()).select_related("task").defer("task__description")


def _removal(worktree: Worktree) -> Entry:
    url, ids = reverse("worktree_remove", args=[worktree.pk]), {"worktree_id": worktree.pk}
    guard = {"only_if_landed": True}  # It may be pressed long after it was listed.
    remove = Action(f"prune:{worktree.pk}", "remove_worktree", _("Remove the worktree"), url, guard, ids | guard)
    reason = _("The task is closed, and %(branch)s is still checked out.") % {"branch": worktree}
    return Entry(worktree.task, reason, [remove], worktree.task.get_absolute_url())


LEFT_BEHIND = Kind(
    "remove_worktree_done_task", gettext_lazy("Worktrees left behind"), 120, _left_behind, _removal, "task"
)
