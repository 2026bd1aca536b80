"""Follows the agents' logs, a short step at a time, in the job cluster's loop. It needs no process or thread."""

import logging
import os
import time
from collections.abc import Generator, Set
from contextlib import suppress
from functools import partial

from django.db import transaction

from agents.monitor import indexer, rows
from agents.monitor.models import SessionLog
from agents.monitor.places import SESSIONS_THAT_MAY_BE_LIVE, Database, Folder, places
from agents.monitor.sources import UNREADABLE
from agents.runs.models import Run
from tasks.lib.background import every
from tasks.lib.locks import locked_if_free
from tasks.lib.transactions import unannounced

logger = logging.getLogger(__name__)

STEP_SECONDS = 0.1
RUNS_PER_SECOND = 2
# File events can be lost, and some file systems have none.
SCAN_SECONDS, SCAN_SECONDS_WITHOUT_EVENTS = 60, 3


class Watcher:
    def __init__(self) -> None:
        self._places: list[Folder | Database] = []
        self._present: list[Folder | Database] | None = None
        self._events: Generator[Set[tuple[int, str]], None, None] | None = None
        self._stamps: dict[Database, object] = {}
        self._seqs: dict[int, int] = {}
        self._scan_at = self._follow_at = 0.0
        self._has_more = False
        every(2)(self._read_settings)

    def step(self) -> bool:
        """Notice changed logs, and read them for a moment. Return whether there is more to read at once."""
        try:
            self._look()
            if time.monotonic() >= self._follow_at:  # More often than the cluster calls periodic work.
                self._follow_at = time.monotonic() + 1
                self._follow_runs()
            self._read()
        except Exception:  # The cluster must go on.
            logger.exception("The session monitor missed a step")
            return False
        return self._has_more

    def close(self) -> None:
        if self._events:
            self._events.close()
        self._events = None

    def _read_settings(self) -> None:
        self._places = places()

    def _look(self) -> None:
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
        for place in present:
            try:
                indexer.note(place.provider, place.logs(), SessionLog.objects.filter(provider=place.provider))
            except UNREADABLE as error:  # A database that is busy, or of an unknown version, has lost no session.
                logger.warning("The session monitor cannot read %s: %s", place.path, error)
        indexer.retry_unreadable()
        indexer.note("", [], SessionLog.objects.exclude(provider__in=[place.provider for place in present]))
        self._has_more = True

    def _note_path(self, place: Folder, path: str) -> None:
        if found := place.log_at(path):
            indexer.note(place.provider, [found], SessionLog.objects.filter(path=path))
        elif os.path.isdir(path):  # Its first files may be older than the watch on it.
            indexer.note(place.provider, place.logs(path), SessionLog.objects.filter(path__startswith=f"{path}/"))
        elif not os.path.exists(path):
            self._scan_at = min(self._scan_at, time.monotonic() + 1)
        self._has_more = True

    def _note_database(self, place: Database) -> None:
        with suppress(*UNREADABLE):
            found = list(place.logs(SESSIONS_THAT_MAY_BE_LIVE))
            known = SessionLog.objects.filter(path=place.path, key__in=[each.key for each in found])
            indexer.note(place.provider, found, known)
            self._has_more = True

    def _follow_runs(self) -> None:
        """Update the rows of runs whose agent keeps no log that we read. They take turns, to bound a step's time."""
        unlogged = Run.objects.running().filter(session__monitored__isnull=False, session__monitored__log=None)
        seqs = dict(unlogged.order_by("session__monitored__updated_at").values_list("pk", "last_seq"))
        moved = [pk for pk, seq in seqs.items() if self._seqs.get(pk) != seq][:RUNS_PER_SECOND]
        self._seqs = {pk: seq if pk in moved else self._seqs.get(pk, 0) for pk, seq in seqs.items()}
        for run in Run.objects.filter(pk__in=moved).select_related("session").defer("prompt"):
            with unannounced(), transaction.atomic():
                rows.note_runs(run.session)

    def _read(self) -> None:
        if not self._has_more:
            return
        deadline = time.monotonic() + STEP_SECONDS
        with locked_if_free("monitor") as is_ours:  # Each `agentic worker` has a watcher.
            self._has_more = is_ours
            while self._has_more and time.monotonic() < deadline:
                self._has_more = indexer.read_newest(deadline + STEP_SECONDS)
