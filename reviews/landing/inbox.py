"""The inbox's entries for work that is in no open task's diff and has not landed."""

from dataclasses import replace

from django.db.models import OuterRef, QuerySet, Subquery
from django.urls import reverse
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from agents.workflows.models import is_enrolled
from agents.worktrees.inbox import LEFT_BEHIND
from agents.worktrees.models import Checkpoint
from reviews.landing import unlanded
from reviews.landing.models import UnlandedWork
from tasks.inbox import Action, Entry, Kind
from tasks.stages import Stage


def _unlanded_work() -> QuerySet[UnlandedWork]:
    stranded = UnlandedWork.objects.stranded().filter(~is_enrolled("worktree__task"))
    saved = Subquery(Checkpoint.objects.filter(worktree=OuterRef("worktree")).values("pk")[:1])
    return stranded.annotate(checkpoint_id=saved).select_related("worktree__task").defer("worktree__task__description")


def _unlanded(work: UnlandedWork) -> Entry:
    worktree, url = work.worktree, f"{work.worktree.task.get_absolute_url()}?tab=diff&scope=base"
    ids = {"worktree_id": worktree.pk}
    if worktree.removed_at:
        restore = reverse("worktree_restore", args=[worktree.pk])
        ids["checkpoint_id"] = work.checkpoint_id  # type: ignore[attr-defined]
        action = Action(f"restore:{worktree.pk}", "restore_checkpoint", _("Restore the worktree"), restore, ids=ids)
    elif work.error or worktree.is_side:  # No diff shows it.
        url = worktree.task.get_absolute_url()
        action = Action(f"open:{worktree.pk}", "open_task", _("See the worktree"), url, None, ids)
    else:
        action = Action(f"review:{worktree.pk}", "review_task", _("Review and land"), url, None, ids)
    return Entry(worktree.task, work.reason, [action], url)


replace(LEFT_BEHIND, rows=lambda: LEFT_BEHIND.rows().filter(unlanded_work=None))
Kind(
    "unlanded_work",
    gettext_lazy("Work that has not landed"),
    28,
    _unlanded_work,
    _unlanded,
    "worktree__task",
    Stage.READY_TO_REVIEW,
    refresh=unlanded.look_at_some,
)
