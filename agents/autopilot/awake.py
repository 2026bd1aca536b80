"""Keeps the machine from sleeping while there is work.

It runs in a thread of the web process, since a process that forks workers would share its hold with them.
"""

import logging
import threading
import time
from contextlib import ExitStack

from django.db import DatabaseError, connection
from django.db.models import Q

from agents.autopilot.options import KEEP_AWAKE
from agents.autopilot.selection import NIGHT, is_moving
from agents.processes.models import Process
from agents.runs.holds import is_held_for
from agents.runs.models import Run
from agents.workflows.models import Enrollment
from tasks.lib.transactions import give_back_connection
from tasks.models import Gate

logger = logging.getLogger(__name__)

LOOK_SECONDS = 5
# An idle machine may sleep the moment that it is let go. This bridges two steps, and lets the summary be sent.
LINGER_SECONDS = 60


def has_work() -> bool:
    """Return whether anything is under way that needs no person. A server or a terminal does not count."""
    runs = Run.objects.active().filter(Q(status=Run.Status.RUNNING) | Q(waiting_for=Run.Wait.LIMIT))
    return (
        runs.exclude(gates__state=Gate.State.OPEN).exclude(is_held_for(NIGHT)).exists()
        or Process.objects.running().finite().exists()
        or Enrollment.objects.at_work().filter(is_moving()).exists()
    )


class Keeper:
    """Holds the system's lock against sleep. All calls but the reading of `is_awake` come from one thread."""

    def __init__(self) -> None:
        # True while it holds the lock, False if the system has none to give, and None while none is wanted.
        self.is_awake: bool | None = None
        self._hold = ExitStack()
        self._wanted_until = 0.0

    def look(self) -> None:
        if not KEEP_AWAKE.get():
            self._wanted_until = 0
        elif has_work():
            self._wanted_until = time.monotonic() + LINGER_SECONDS
            if self.is_awake is None:
                from wakepy import keep  # noqa: PLC0415 - only needed once there is work

                self.is_awake = self._hold.enter_context(keep.running(on_fail="pass")).active
            return
        if time.monotonic() >= self._wanted_until:
            self.is_awake = None
            self._hold.close()

    def start(self) -> None:
        threading.Thread(target=self._watch, name="keep-awake", daemon=True).start()

    def _watch(self) -> None:
        while True:
            time.sleep(LOOK_SECONDS)
            try:
                self.look()
                give_back_connection()
            except DatabaseError:  # The database is busy, full or being restarted, which others report.
                connection.close()
            except Exception:
                logger.exception("Keeping the machine awake failed")
                time.sleep(60)


keeper = Keeper()
