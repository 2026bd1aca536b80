"""What the short-job cluster does for this area every few seconds."""

from datetime import timedelta

from django.db import transaction
from django.utils import timezone
from django_q.tasks import async_task

from items.models import Item
from items.refresh.queue import want
from reviews.models import Change
from reviews.verifying import staleness
from tasks.locks import locked_if_free

PULL_REQUEST_INTERVAL = timedelta(minutes=2)


def tick() -> None:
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
                async_task("reviews.verifying.staleness.watch", cluster="jobs")
