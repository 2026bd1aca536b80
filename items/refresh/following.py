"""Keeps followed issues and pull requests current, by fetching only those that their forge says have changed."""

from datetime import timedelta

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from items.errors import FetchFailed, Throttled
from items.forges.base import Forge
from items.forges.registry import FORGES, forge_of
from items.models import Item
from items.models.item import HEAVY, ISSUE, PULL_REQUEST
from items.refresh.passes import back_off
from items.refresh.queue import want

# An item is fetched this often whatever its stamp says, and a failing one is left alone for no longer.
BACKSTOP = timedelta(hours=1)
# Items without a stamp take turns. These are the times that each adds to a round, with a token and with none.
TURN, TURN_WITHOUT_TOKEN = timedelta(seconds=12), timedelta(minutes=15)
SHORTEST_ROUND = timedelta(minutes=2)


def refresh_changed(items: QuerySet[Item]) -> None:
    """Ask for a fetch of each item that has changed since its last one. An outage raises nothing."""
    followed = Item.objects.filter(pk__in=items.values("pk"), kind__in=(ISSUE, PULL_REQUEST), is_content_pasted=False)
    for source in FORGES:
        if found := list(followed.filter(source=source).defer(*HEAVY).order_by("pk")):
            _refresh(forge_of(found[0]), found)


def _refresh(forge: Forge, items: list[Item]) -> None:
    if not (idle := [each for each in items if not each.is_pending and not _rests(each)]):
        return
    try:
        stamps = forge.stamps(idle)
        turn = TURN if _has_token(forge) else TURN_WITHOUT_TOKEN
        one_round = max(SHORTEST_ROUND, turn * (len(items) - len(stamps)))
    except Throttled:
        return
    except FetchFailed:  # Fetches would fail too. A rare one puts the cause on the item.
        stamps, one_round = {}, BACKSTOP
    if due := [each for each in idle if _is_due(each, stamps.get(each.pk), one_round)]:
        with transaction.atomic():
            for item in due:
                want(item, stamps.get(item.pk, ""))


def _rests(item: Item) -> bool:
    return bool(item.failed_at and timezone.now() - item.failed_at < min(back_off(item.failures), BACKSTOP))


def _is_due(item: Item, stamp: str | None, one_round: timedelta) -> bool:
    if stamp is None:
        tried_at = item.failed_at or item.fetched_at
        return not tried_at or timezone.now() - tried_at >= one_round
    if item.fetch_error or not item.fetched_at:  # The fetch that its stamp was stored for has not succeeded.
        return True
    return stamp != item.stamp or timezone.now() - item.fetched_at >= BACKSTOP


def _has_token(forge: Forge) -> bool:
    try:
        forge.require_token()
    except FetchFailed:
        return False
    return True
