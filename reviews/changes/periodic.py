"""Follows the pull requests of open changes."""

from datetime import timedelta

from django.db import transaction
from django.utils import timezone

from items.models import Item
from items.refresh.queue import want
from reviews.changes.models import Change
from tasks.lib.background import EACH_TURN, every

PULL_REQUEST_INTERVAL = timedelta(minutes=2)


@every(EACH_TURN)
def follow_own_pull_requests() -> None:
    """Fetch the pull requests that we opened, whatever the refresh policy."""
    recently = timezone.now() - PULL_REQUEST_INTERVAL
    ours = Change.objects.filter(status__in=Change.OPEN, task__deleted_at=None).values("pull_request")
    items = Item.objects.filter(pk__in=ours, wanted_at=None).only("pk")
    if due := list(items.exclude(fetched_at__gt=recently).exclude(failed_at__gt=recently)):
        with transaction.atomic():
            for item in due:
                want(item)
