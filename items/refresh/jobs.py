"""The short job that fetches one item."""

import contextlib
import logging
from datetime import timedelta
from importlib import import_module

from django.db import transaction
from django.db.models import F
from django.utils import timezone
from django.utils.translation import gettext as _

from items.errors import Throttled
from items.models import Item, Source
from items.options import FETCH_TIMEOUT
from items.refresh.queue import offer_fetch
from items.services.imports import fill_imported_tasks
from items.services.storage import store
from items.signals import item_fetched
from tasks.lib import disk
from tasks.lib.errors import Refused
from tasks.lib.job_notes import on_death
from tasks.services.timeline import record

logger = logging.getLogger(__name__)

# Each module has `fetch(item, progress)`. They are imported late, so only a worker that fetches pays for them.
SOURCES: dict[str, str] = {
    Source.GITHUB: "items.sources.github",
    Source.SLACK: "items.sources.slack",
    Source.DRIVE: "items.sources.drive",
    Source.URL: "items.sources.web",
    Source.FILE: "items.sources.files",
    Source.RESEARCH: "items.research.web_research",
    Source.DOCS: "items.research.library_docs",
}
# Whoever asked for these sources is waiting for an answer now, not in an hour.
ASKED_ONCE = (Source.RESEARCH, Source.DOCS)
# A limit that lasts longer ends the waiting. The item can be refreshed later.
PATIENCE = timedelta(hours=6)


def lease() -> timedelta:
    return timedelta(seconds=2 * FETCH_TIMEOUT.get() + 10)


def fetch_next() -> None:
    """Fetch the item that has waited longest. A job takes only one, so that other short jobs get their turn."""
    with transaction.atomic():
        if not (item := Item.takeable().first()) or not item.take(lease()):
            return
    with contextlib.suppress(Refused):  # The item has the cause.
        fetch(item)
    if Item.takeable().exists():
        with transaction.atomic():
            offer_fetch()


def fetch(item: Item) -> None:
    """Fetch and store an item that the caller has claimed. A failure is stored, and raised."""

    def progress(words: str) -> None:
        with transaction.atomic():
            item.row().update(progress=words[:200], busy_until=timezone.now() + lease())

    try:
        with on_death(record_death, item.pk):
            stored, has_news = store(item, import_module(SOURCES[item.source]).fetch(item, progress))
        item_fetched.send_robust(Item, item=stored, has_news=has_news)
    except Throttled as limit:
        is_patient = item.wanted_at and timezone.now() - item.wanted_at < PATIENCE and item.source not in ASKED_ONCE
        _end(item, keeps_waiting=bool(is_patient), fetch_error=str(limit), not_before=limit.until, sync=item.sync)
        raise
    except Refused as cause:
        _fail(item, str(cause))
        raise
    except Exception as error:
        logger.exception("Fetching item %s failed inside Agentic", item.pk)
        why = _("Agentic itself failed (%(error)s); the server’s log has the details.") % {
            "error": type(error).__name__
        }
        _fail(item, why := str(disk.behind(error) or why))
        raise Refused(why) from None
    _end(item, not_before=None)


def worker_died() -> str:
    return _("The worker died while it fetched this, perhaps for lack of memory.")


def record_death(item_id: int) -> None:
    """Count a fetch whose worker died as a failure. It is tried once more, since the cause may lie elsewhere."""
    if item := Item.objects.filter(pk=item_id).first():
        _fail(item, worker_died(), keeps_waiting=item.fetch_error != worker_died())


@transaction.atomic
def _fail(item: Item, cause: str, keeps_waiting: bool = False) -> None:
    failure = {"fetch_error": cause, "failures": F("failures") + 1, "failed_at": timezone.now()}
    _end(item, keeps_waiting, **failure, sync=item.sync, not_before=None)
    if item.fetched_at:  # The last good text is better than none.
        fill_imported_tasks(item)
    if cause != item.fetch_error:
        message = _("Could not fetch %(title)s. %(cause)s") % {"title": item, "cause": cause}
        record("item_fetch_failed", message, item_id=item.pk)


@transaction.atomic
def _end(item: Item, keeps_waiting: bool = False, **fields: object) -> None:
    item.row().update(busy_until=None, progress="", **fields)
    if item.wanted_at and not keeps_waiting:  # An item that was asked for meanwhile is fetched again.
        item.row().filter(wanted_at=item.wanted_at).update(wanted_at=None, is_wanted_by_agent=False)
