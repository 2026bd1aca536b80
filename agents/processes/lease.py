import threading
import time
from typing import Self

from django.db import DatabaseError, connection
from django.utils import timezone

from agents.models.job import LEASE, Job, Superseded

LOOK_SECONDS = 0.25
HEARTBEAT_SECONDS = 2


class Interrupted(Exception):
    """The job was asked to end before it had finished."""


class Lease:
    """Tells the database that this attempt lives, and learns whether it should end.

    It has its own thread, so slow git commands do not look like a dead worker.
    """

    def __init__(self, job: Job) -> None:
        self.job = job
        self.interrupt = ""
        self._is_lost = False
        self._released = threading.Event()
        self._thread = threading.Thread(target=self._keep, daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._released.set()
        self._thread.join()

    def require_held(self) -> None:
        if self._is_lost:
            raise Superseded

    def _keep(self) -> None:
        renewed_at = time.monotonic()
        while not self._is_lost and not self._released.wait(LOOK_SECONDS):
            try:
                interrupt = self.job.this_attempt().values_list("interrupt", flat=True).first()
                self.interrupt, self._is_lost = interrupt or "", interrupt is None
                if time.monotonic() - renewed_at > HEARTBEAT_SECONDS:
                    self.job.this_attempt().update(heartbeat_at=timezone.now())
                    renewed_at = time.monotonic()
            except DatabaseError:
                self._is_lost = time.monotonic() - renewed_at > LEASE.total_seconds()
        connection.close()
