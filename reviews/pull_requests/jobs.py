"""Follows pull requests: it has those fetched that have changed, and acts on what a fetch has found."""

import contextlib
from datetime import timedelta

from django.db.models import Q, QuerySet
from django.utils import timezone

from items.models import Association, Item
from items.models.item import ISSUE, Source
from items.refresh.following import refresh_changed
from reviews.changes.models import Change
from reviews.pull_requests import alerts, automation, merges
from reviews.pull_requests.models import Alert, TaskPullRequest, TaskPullRequestQuerySet
from tasks.lib.background import enqueue_long
from tasks.lib.errors import Refused
from tasks.lib.locks import locked, locked_if_free

# One that was closed may be reopened. Once its task is closed too, it is followed for this long.
FOLLOWED_AFTER_CLOSING = timedelta(days=30)
ISSUES_CLOSE_WITHIN = timedelta(minutes=10)


def followed() -> TaskPullRequestQuerySet:
    is_over = Q(item__state="CLOSED", item__updated_at__lt=timezone.now() - FOLLOWED_AFTER_CLOSING) & ~Q(
        task__resolution=""
    )
    return TaskPullRequest.objects.live().filter(~is_over, concluded_at=None)


def watched_items() -> QuerySet[Item]:
    """Return the followed pull requests, those of open changes, and the open issues that their merges may close."""
    recent = TaskPullRequest.objects.filter(concluded_at__gt=timezone.now() - ISSUES_CLOSE_WITHIN)
    tasks = Q(task__in=followed().values("task")) | Q(task__in=recent.values("task"))
    issues = Association.objects.live().filter(tasks, item__source=Source.GITHUB, item__kind=ISSUE, item__state="OPEN")
    changes = Change.objects.filter(status__in=Change.OPEN, task__deleted_at=None).values("pull_request")
    return Item.objects.filter(
        Q(pk__in=followed().values("item")) | Q(pk__in=changes) | Q(pk__in=issues.values("item"))
    )


def follow() -> None:
    """Look for news of every followed pull request and of its task's issues, and take up what a crash has left."""
    with locked_if_free("follow-pull-requests") as is_ours:
        if not is_ours:
            return
        refresh_changed(watched_items())
        for pk in _with_a_step_due():
            look_at(pk)


def _with_a_step_due() -> set[int]:
    rules = "worktree__repository__rules"
    may_mend = Q(alerts__kind=Alert.Kind.FAILED_CI, alerts__obstacle="", **{f"{rules}__ci_fixes__gt": 0})
    may_merge = Q(alerts__kind=Alert.Kind.READY, alerts__obstacle="", **{f"{rules}__auto_merge": True})
    is_stacked = Q(item__state="OPEN") & ~Q(worktree__merged_as="")
    due = Q(item__state="MERGED") | Q(fix__isnull=False) | may_mend | may_merge | is_stacked
    return set(followed().filter(due).values_list("pk", flat=True))


def look_soon(pull_id: int) -> None:
    enqueue_long(look_at, pull_id)


def look_at(pull_id: int) -> None:
    """Bring a pull request's alerts up to date, and take its next step. Doing that twice changes nothing."""
    with locked(f"pull-request-{pull_id}"):
        if not (pull := followed().whole().filter(pk=pull_id).first()):
            return
        alerts.restate(pull)
        if pull.item.state == "MERGED":
            merges.conclude(pull)
        elif pull.item.state == "OPEN":
            with contextlib.suppress(Refused):  # It is tried again at the next look.
                merges.retarget(pull)
            automation.go_on(pull)
