"""What the short-job cluster does for this area every few seconds."""

from datetime import timedelta

from django.core.cache import cache
from django.db import transaction
from django.utils import timezone
from django_q.tasks import async_task

from agents.worktrees.models import Worktree
from items.models import Item
from items.refresh.queue import want
from reviews.changes.models import Change
from reviews.landing.models import Leg
from reviews.verification import staleness
from tasks.lib import disk
from tasks.lib.locks import locked_if_free

PULL_REQUEST_INTERVAL = timedelta(minutes=2)
CATCH_UP_SECONDS = 20


def tick() -> None:
    _bring_worktrees_along()
    with locked_if_free(staleness.LOCK) as is_unwatched:
        needs_watcher = is_unwatched and staleness.passed_checks().exists()
    # A pull request that we opened is followed whatever the refresh policy.
    recently = timezone.now() - PULL_REQUEST_INTERVAL
    ours = Change.objects.filter(status__in=Change.OPEN, task__deleted_at=None).values("pull_request")
    due = list(
        Item.objects.filter(pk__in=ours, wanted_at=None)
        .exclude(fetched_at__gt=recently)
        .exclude(failed_at__gt=recently)
        .only("pk")
    )
    if needs_watcher or due:
        with transaction.atomic():
            for item in due:
                want(item)
            if needs_watcher:
                async_task("reviews.verification.staleness.watch", cluster="jobs")


def _bring_worktrees_along() -> None:
    """Those that a full disk or a busy agent kept from following a landing or a revert."""
    behind = Leg.objects.filter(is_worktree_behind=True, landing__ended_at__isnull=False).select_related("worktree")
    for leg in behind:
        if not disk.full(leg.worktree.path) and cache.add(f"behind-{leg.result}", True, CATCH_UP_SECONDS):
            alike = {"task": leg.worktree.task_id, "repository": leg.worktree.repository_id}
            worktree = Worktree.objects.filter(**alike, branch=leg.worktree.branch).first() or leg.worktree
            async_task("reviews.landing.worktree_sync.try_to_catch_up", worktree.pk, cluster="jobs")
