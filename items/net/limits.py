"""Stores the rate limits that were hit, so that every process obeys them."""

import contextlib
from collections.abc import Mapping
from datetime import UTC, datetime, timedelta
from email.utils import parsedate_to_datetime

from django.db import transaction
from django.utils import timezone

from items.errors import Throttled
from items.models import Hold

FIRST_WAIT = timedelta(minutes=1)
LONGEST_WAIT = timedelta(hours=2)
SECOND = timedelta(seconds=1)


def require_not_held(scope: str, service: str) -> None:
    if hold := Hold.objects.filter(scope=scope, until__gt=timezone.now()).first():
        raise Throttled(service, hold.until)


@transaction.atomic
def hold(scope: str, service: str, headers: Mapping[str, str]) -> Throttled:
    """Store a rate limit, and return the error to raise. If no wait is named, it doubles with each limit in a row."""
    now = timezone.now()
    last = Hold.objects.filter(scope=scope).first()
    strikes = last.strikes + 1 if last and now - last.until < 10 * FIRST_WAIT else 0
    wait = _wait_named(headers, now)
    wait = FIRST_WAIT * 2 ** min(strikes, 10) if wait is None else wait
    until = now + min(max(wait, SECOND), LONGEST_WAIT)
    Hold.objects.update_or_create(scope=scope, defaults={"until": until, "strikes": strikes})
    return Throttled(service, until)


def _wait_named(headers: Mapping[str, str], now: datetime) -> timedelta | None:
    with contextlib.suppress(ValueError, OverflowError, TypeError, OSError):
        if after := headers.get("retry-after", "").strip():
            return timedelta(seconds=int(after)) if after.isdecimal() else parsedate_to_datetime(after) - now
        if headers.get("x-ratelimit-remaining") == "0":
            return datetime.fromtimestamp(int(headers.get("x-ratelimit-reset", "")), UTC) - now + SECOND
    return None
