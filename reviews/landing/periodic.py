"""Lets worktrees catch up with their landings, and keeps their summaries up to date."""

from django.core.cache import cache

from agents.worktrees.models import Worktree
from reviews.landing import summaries
from reviews.landing.models import LandingPart
from reviews.landing.worktree_sync import try_to_catch_up
from tasks.lib import disk
from tasks.lib.background import EACH_TURN, Hosts, enqueue, every

CATCH_UP_SECONDS = 20


@every(EACH_TURN)
def bring_worktrees_along() -> None:
    """Move the worktrees that a full disk or a busy agent kept from following a landing or a revert."""
    behind = LandingPart.objects.filter(is_worktree_behind=True, landing__ended_at__isnull=False).select_related(
        "worktree"
    )
    for part in behind:
        if not disk.full(part.worktree.path) and cache.add(f"behind-{part.result}", True, CATCH_UP_SECONDS):
            alike = {"task": part.worktree.task_id, "repository": part.worktree.repository_id}
            worktree = Worktree.objects.filter(**alike, branch=part.worktree.branch).first() or part.worktree
            enqueue(try_to_catch_up, worktree.pk)


@every(EACH_TURN, on=Hosts.HOME)
def summarize_work() -> None:
    if summaries.is_due():
        enqueue(summaries.keep_up)
