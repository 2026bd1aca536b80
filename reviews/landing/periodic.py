"""Lets worktrees catch up with their landings."""

from django.core.cache import cache

from agents.worktrees.models import Worktree
from reviews.landing.models import Leg
from reviews.landing.worktree_sync import try_to_catch_up
from tasks.lib import disk
from tasks.lib.background import EACH_TURN, enqueue, every

CATCH_UP_SECONDS = 20


@every(EACH_TURN)
def bring_worktrees_along() -> None:
    """Move the worktrees that a full disk or a busy agent kept from following a landing or a revert."""
    behind = Leg.objects.filter(is_worktree_behind=True, landing__ended_at__isnull=False).select_related("worktree")
    for leg in behind:
        if not disk.full(leg.worktree.path) and cache.add(f"behind-{leg.result}", True, CATCH_UP_SECONDS):
            alike = {"task": leg.worktree.task_id, "repository": leg.worktree.repository_id}
            worktree = Worktree.objects.filter(**alike, branch=leg.worktree.branch).first() or leg.worktree
            enqueue(try_to_catch_up, worktree.pk)
