import math
import threading
import time
from collections.abc import Callable
from datetime import datetime
from typing import Self

from django.conf import settings
from django.db import DatabaseError, connection
from django.utils import timezone

from agents.guard import command
from agents.job_queue.models import Job, Superseded
from agents.options import JOB_HEARTBEAT
from tasks.lib.transactions import out_of_line

LOOK_SECONDS = 1 if settings.IS_AWAY else 0.5
MOST_SECONDS_BETWEEN_HEARTBEATS = 2
# On another host a job ends when this share of its lease has passed, which is before the home gives it up.
CUT_OFF_SHARE = 11 / 15


class Interrupted(Exception):
    """The job was asked to end before it had finished."""


class Lease:
    """Tells the database that this attempt lives, and learns whether it should end.

    It has its own thread, so slow git commands do not look like a dead worker.
    """

    def __init__(self, job: Job) -> None:
        self.job = job
        self.interrupt = ""
        self._seconds = JOB_HEARTBEAT.get()
        self._is_lost = False
        self._ends_at = math.inf
        self._released = threading.Event()
        self._thread = threading.Thread(target=self._keep, daemon=True)

    def __enter__(self) -> Self:
        self._extend(self.job.heartbeat_at or timezone.now())
        self._thread.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._released.set()
        self._thread.join()
        command.forget_deadline(self.job.process_mark)

    def require_held(self) -> None:
        if self._is_lost or time.time() > self._ends_at:
            raise Superseded

    def repeat(self, chore: Callable[[], None], seconds: float) -> None:
        """In a thread of its own, for as long as the job lasts."""

        def loop() -> None:
            while not self._released.wait(seconds):
                chore()

        threading.Thread(target=loop, daemon=True).start()

    def _extend(self, heartbeat_at: datetime) -> None:
        """The guard keeps this deadline too, as a worker that is cut off may hang in a query."""
        if settings.IS_AWAY:
            self._ends_at = heartbeat_at.timestamp() + self._seconds * CUT_OFF_SHARE
            command.set_deadline(self.job.process_mark, self._ends_at)

    def _keep(self) -> None:
        renewed_at, interval = time.monotonic(), min(MOST_SECONDS_BETWEEN_HEARTBEATS, self._seconds / 5)
        while not self._is_lost and not self._released.wait(LOOK_SECONDS):
            try:
                interrupt = self.job.this_attempt().values_list("interrupt", flat=True).first()
                self.interrupt, self._is_lost = interrupt or "", interrupt is None or time.time() > self._ends_at
                if not self._is_lost and time.monotonic() - renewed_at > interval:
                    with out_of_line():
                        is_held = self.job.this_attempt().update(heartbeat_at=(now := timezone.now()))
                    if is_held and time.time() < self._ends_at:
                        self._extend(now)
                    renewed_at = time.monotonic()
            except DatabaseError:
                self._is_lost = time.monotonic() - renewed_at > self._seconds
        connection.close()
