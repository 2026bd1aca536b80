"""The heartbeat by which a running job keeps its claim."""

import math
import threading
import time
from collections.abc import Callable
from datetime import datetime
from typing import Self

from django.db import DatabaseError, connection
from django.utils import timezone

from agents.guard import command
from agents.job_queue.models import Job, Superseded
from agents.job_queue.this_host import this_host
from agents.options import JOB_HEARTBEAT
from tasks.lib.transactions import out_of_line

MOST_SECONDS_BETWEEN_HEARTBEATS = 2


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
        """Call `chore` at this interval in a thread of its own, for as long as the job lasts."""

        def loop() -> None:
            while not self._released.wait(seconds):
                chore()

        threading.Thread(target=loop, daemon=True).start()

    def _extend(self, heartbeat_at: datetime) -> None:
        self._ends_at = this_host.extend_deadline(self.job, heartbeat_at, self._seconds)

    def _keep(self) -> None:
        renewed_at, interval = time.monotonic(), min(MOST_SECONDS_BETWEEN_HEARTBEATS, self._seconds / 5)
        while not self._is_lost and not self._released.wait(this_host.seconds_between_lease_checks):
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
