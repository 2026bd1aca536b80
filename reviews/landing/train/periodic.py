"""Starts the train's driver when it may have something to do."""

import time

from django.core.cache import cache

from reviews.landing.models import Landing
from reviews.landing.train import driver
from reviews.landing.train.models import Trial
from reviews.landing.waiting import waiting_for_approval
from reviews.options import CHECK_AHEAD
from tasks.lib.background import EACH_TURN, LONG, Hosts, enqueue_long, every
from tasks.lib.locks import locked_if_free
from tasks.models import Event

# After news, the machine may take this long to become idle. With none, only the base can have moved.
LOOK_SECONDS, SETTLE_SECONDS, LOOK_ANYWAY_SECONDS = 10, 120, 300


@every(EACH_TURN, LONG, on=Hosts.HOME)
def drive_the_train() -> None:
    """Start the driver for queued landings, should the one that their first began have died."""
    if Landing.objects.in_line()[1:].exists() or Trial.objects.active().exists():
        _start()


@every(LOOK_SECONDS, LONG, on=Hosts.HOME)
def check_ahead() -> None:
    """Start the driver for work that waits for approval."""
    if CHECK_AHEAD.get() == "never":
        return
    news_at = cache.get_or_set(f"train-news-{Event.objects.newest_id()}", time.monotonic, LOOK_ANYWAY_SECONDS) or 0
    if time.monotonic() - news_at < SETTLE_SECONDS and waiting_for_approval():
        _start()


def _start() -> None:
    with locked_if_free(driver.LOCK) as is_stopped:
        pass
    if is_stopped:
        enqueue_long(driver.drive)
