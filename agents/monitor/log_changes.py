"""Notices which of the agents' logs have changed, by file events and by scans."""

import logging
import os
import time
from collections.abc import Generator, Set
from contextlib import suppress
from functools import partial

from agents.monitor import indexer
from agents.monitor.models import SessionLog
from agents.monitor.places import SESSIONS_THAT_MAY_BE_LIVE, Database, Folder, places
from agents.monitor.sources import UNREADABLE

logger = logging.getLogger(__name__)

# File events can be lost, and some file systems have none.
SCAN_SECONDS, SCAN_SECONDS_WITHOUT_EVENTS = 60, 3


class LogChanges:
    """Holds the watch on the folders of logs, and marks each changed log as pending."""

    def __init__(self) -> None:
        self._places: list[Folder | Database] = []
        self._present: list[Folder | Database] | None = None
        self._events: Generator[Set[tuple[int, str]], None, None] | None = None
        self._stamps: dict[Database, object] = {}
        self._scan_at = 0.0
        # Whether a log may be pending. It spares the reader a query at each look.
        self.is_any_pending = False

    def close(self) -> None:
        if self._events:
            self._events.close()
        self._events = None

    def read_settings(self) -> None:
        self._places = places()

    def note(self) -> None:
        present = [place for place in self._places if os.path.exists(place.path)]
        if present != self._present:
            self._present = present
            self._watch([place.path for place in present if isinstance(place, Folder)])
            self._scan_at = 0
        changed = self._changed_paths()  # Before the scan, since the first call starts the watch.
        has_events = self._events or not any(isinstance(place, Folder) for place in present)
        if time.monotonic() >= self._scan_at:
            self._scan_at = time.monotonic() + (SCAN_SECONDS if has_events else SCAN_SECONDS_WITHOUT_EVENTS)
            self._scan()
        for place in present:
            if isinstance(place, Folder):
                for path in [path for path in changed if path.startswith(f"{place.path}/")]:
                    self._note_path(place, path)
            elif (stamp := place.stamp()) != self._stamps.get(place):
                self._stamps[place] = stamp
                self._note_database(place)

    def _watch(self, folders: list[str]) -> None:
        self.close()
        if folders:
            from watchfiles import watch  # noqa: PLC0415 - only a machine with such agents pays for its memory

            at_once = partial(watch, debounce=1, step=1, rust_timeout=1, yield_on_timeout=True)
            self._events = at_once(*folders, watch_filter=None, ignore_permission_denied=True)
            logging.getLogger("watchfiles").setLevel(logging.WARNING)

    def _changed_paths(self) -> set[str]:
        try:
            return {path for _change, path in next(self._events)} if self._events else set()
        except (OSError, RuntimeError) as error:  # Such as the system's limit on watches.
            logger.warning("The session monitor gets no file events, so it looks every few seconds: %s", error)
            self._events = None
            return set()

    def _scan(self) -> None:
        present = self._present or []
        for provider in dict.fromkeys(place.provider for place in present):
            try:
                found = (log for place in present if place.provider == provider for log in place.logs())
                indexer.note(provider, found, SessionLog.objects.filter(provider=provider))
            except UNREADABLE as error:  # A database that is busy, or of an unknown version, has lost no session.
                logger.warning("The session monitor cannot read the logs of %s: %s", provider, error)
        indexer.retry_unreadable()
        indexer.note("", [], SessionLog.objects.exclude(provider__in=[place.provider for place in present]))
        self.is_any_pending = True

    def _note_path(self, place: Folder, path: str) -> None:
        if found := place.log_at(path):
            indexer.note(place.provider, [found], SessionLog.objects.filter(path=path))
        elif os.path.isdir(path):  # Its first files may be older than the watch on it.
            indexer.note(place.provider, place.logs(path), SessionLog.objects.filter(path__startswith=f"{path}/"))
        elif not os.path.exists(path):
            self._scan_at = min(self._scan_at, time.monotonic() + 1)
        self.is_any_pending = True

    def _note_database(self, place: Database) -> None:
        with suppress(*UNREADABLE):
            found = list(place.logs(SESSIONS_THAT_MAY_BE_LIVE))
            known = SessionLog.objects.filter(path=place.path, key__in=[each.key for each in found])
            indexer.note(place.provider, found, known)
            self.is_any_pending = True
