"""Refreshes a source's items in slices, so that other short jobs get their turn and a crash loses little."""

import time
from collections.abc import Iterator
from datetime import timedelta

from django.db import transaction
from django.db.models import F, QuerySet, Value
from django.db.models.functions import Least
from django.utils import timezone
from django.utils.translation import gettext as _

from items.errors import ServiceFailed, Throttled
from items.models import Item, RefreshPass
from items.models.item import REFRESHABLE
from items.options import ITEM_REFRESH_TICK, POLICIES
from items.refresh.jobs import fetch, lease, worker_died
from items.refresh.policy import Policy
from items.refresh.queue import offer_fetch, offer_pass
from tasks.lib.errors import Invalid, Refused
from tasks.parsing.choices import one_of

SLICE_SECONDS = 2
MAX_RESULTS = 1000
FIRST_BACK_OFF = timedelta(minutes=5)
LONGEST_BACK_OFF = timedelta(days=1)
# So many failures with no success mean that the service is at fault, not the items.
GIVE_UP_AFTER = 20


@transaction.atomic
def start_pass(source: str, *, is_forced: bool = False, origin: str = "manual") -> RefreshPass:
    """Start a pass over a source. A pass that is under way goes on, unless only the new one is forced."""
    source = one_of(REFRESHABLE, source, _("Source"))
    current = RefreshPass.objects.filter(source=source).first()
    if current and current.is_pending and current.is_forced >= is_forced:
        return current
    new = RefreshPass(source=source, is_forced=is_forced, origin=origin, wanted_at=timezone.now())
    new.ended_at, new.busy_until = (current.ended_at, current.busy_until) if current else (None, None)
    new.save()
    offer_pass()
    return new


def start_due_passes() -> list[RefreshPass]:
    return [start_pass(source) for source in POLICIES if policy_of(source).is_enabled]


def policy_of(source: str) -> Policy:
    try:
        return POLICIES[source].get() if source in POLICIES else Policy()
    except Invalid:
        return Policy()


def offer_due() -> None:
    """Start the passes that are due, and take up work that a limit held back or a crash cut off."""
    if seconds := ITEM_REFRESH_TICK.get():
        recent = RefreshPass.objects.filter(ended_at__gt=timezone.now() - timedelta(seconds=seconds))
        for source in [source for source in POLICIES if policy_of(source).is_enabled]:
            if not (recent | RefreshPass.objects.exclude(wanted_at=None)).filter(source=source).exists():
                start_pass(source, origin="background")
    for model, offer in ((Item, offer_fetch), (RefreshPass, offer_pass)):
        if model.takeable().exists():
            with transaction.atomic():
                offer()


def prolong_leases(pause: timedelta) -> None:
    """Give the fetches that are under way the time that they lost while the machine slept."""
    until = Least(F("busy_until") + pause, Value(timezone.now() + lease()))  # A lease may date from after waking.
    for model in (Item, RefreshPass):
        model.objects.exclude(busy_until=None).update(busy_until=until)


def go_on() -> None:
    """Work for one slice of time on the pass that has waited longest."""
    with transaction.atomic():
        if not (current := RefreshPass.takeable().first()) or not current.take(lease()):
            return
    started_at, current.not_before = current.wanted_at, None
    has_ended = _work(current)
    with transaction.atomic():
        current.row().update(busy_until=None)
        if has_ended:
            current.wanted_at, current.ended_at = None, timezone.now()
        kept = {each.name: getattr(current, each.name) for each in current._meta.fields if each.name != "busy_until"}
        current.row().filter(wanted_at=started_at).update(**kept)  # Else a forced one has taken its place.
        if RefreshPass.takeable().exists():
            offer_pass()


def back_off(failures: int) -> timedelta:
    """Return how long an item is left alone after so many failed fetches in a row."""
    return min(FIRST_BACK_OFF * 2 ** min(failures - 1, 20), LONGEST_BACK_OFF)


def _work(current: RefreshPass) -> bool:
    """Refresh items until the slice's time is up, and return whether the pass has ended."""
    deadline, waiting = time.monotonic() + SLICE_SECONDS, list(_due_ids(current))
    if not current.cursor:
        current.checked, current.due = _items(current).count(), len(waiting)
    for pk in waiting:
        if time.monotonic() > deadline:
            return False
        try:
            _refresh(current, pk)
        except Throttled as limit:
            current.error, current.not_before = str(limit), limit.until
            return False
        except ServiceFailed:
            return True
        current.cursor = pk
        if not current.refreshed and current.failed >= GIVE_UP_AFTER and current.origin == "background":
            break
    return True


def _refresh(current: RefreshPass, pk: int) -> None:
    with transaction.atomic():
        item = Item.objects.filter(pk=pk, wanted_at=None).first()
        is_fatal = item and _has_killed(item, current)
        if not item or not item.row().exclude(busy_until__gt=timezone.now()).update(
            busy_until=None if is_fatal else timezone.now() + lease()
        ):
            current.due -= 1  # The item is gone, or being fetched anyway.
            return
    result: dict[str, object] = {
        "item_id": pk,
        "source": item.source,
        "title": item.title,
        "refreshed": True,
        "error": None,
    }
    try:
        if is_fatal:
            raise Refused(item.fetch_error)
        fetch(item)
    except Throttled:
        raise
    except Refused as cause:
        current.failed, current.error = current.failed + 1, str(cause)
        current.results = [*current.results, result | {"refreshed": False, "error": str(cause)}][:MAX_RESULTS]
        if isinstance(cause, ServiceFailed):
            raise
    else:
        current.refreshed, current.error = current.refreshed + 1, current.error if current.failed else ""
        current.results = [*current.results, result][:MAX_RESULTS]


def _has_killed(item: Item, current: RefreshPass) -> bool:
    """Return whether this pass has lost a worker to the item. Fetching it again would keep the pass from ending."""
    since = current.wanted_at
    return bool(item.fetch_error == worker_died() and item.failed_at and since and item.failed_at > since)


def _items(current: RefreshPass) -> QuerySet[Item]:
    return Item.objects.filter(source=current.source, is_content_pasted=False)


def _due_ids(current: RefreshPass) -> Iterator[int]:
    policy, now = policy_of(current.source), timezone.now()
    facts = ("pk", "began_at", "created_at", "fetched_at", "failed_at", "failures")
    rows = _items(current).filter(pk__gt=current.cursor).order_by("pk").values_list(*facts)
    for pk, began_at, created_at, fetched_at, failed_at, failures in rows:
        interval = policy.interval_at(now - (began_at or created_at))
        is_stale = interval and (not fetched_at or now - fetched_at >= interval)
        rests = failed_at and now - failed_at < back_off(failures)
        if current.is_forced or (is_stale and not rests):
            yield pk
