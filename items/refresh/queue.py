"""Asks the short-job cluster for fetches, and waits for them."""

import time
from collections.abc import Callable
from datetime import timedelta

from django.utils import timezone

from items.models import Item
from tasks.lib import provenance
from tasks.lib.background import enqueue
from tasks.lib.transactions import give_back_connection

SHORT_HOLD = 10


def want(item: Item, stamp: str = "") -> Item:
    """Mark an item to be fetched, and enqueue the job. The caller holds a transaction."""
    item.wanted_at, item.is_wanted_by_agent = timezone.now(), provenance.current().is_agent
    item.row().update(
        wanted_at=item.wanted_at, is_wanted_by_agent=item.is_wanted_by_agent, not_before=None, stamp=stamp
    )
    offer_fetch()
    return item


def offer_fetch() -> None:
    from items.refresh.jobs import fetch_next  # noqa: PLC0415 - the job imports this module

    enqueue(fetch_next)


def offer_pass() -> None:
    from items.refresh.passes import go_on  # noqa: PLC0415 - the job imports this module

    enqueue(go_on)


def wait_until(has_ended: Callable[[], bool], seconds: float) -> None:
    deadline = time.monotonic() + seconds
    while not has_ended() and time.monotonic() < deadline:
        give_back_connection()
        time.sleep(0.05)


def wait_for(item: Item, seconds: float) -> None:
    """Wait for an item's fetch, unless a rate limit holds it back for over ten seconds."""
    limit = timezone.now() + timedelta(seconds=min(seconds, SHORT_HOLD))
    under_way = item.row().filter(wanted_at__isnull=False).exclude(not_before__gt=limit)
    wait_until(lambda: not under_way.exists(), seconds)
