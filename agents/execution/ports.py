"""Finding where a dev server listens. Not every one takes the port that it is told."""

import contextlib
import time

import psutil
from django.db import transaction
from django.utils.translation import gettext as _

from agents.confinement.launcher import Confined
from agents.guard.command import Guarded
from agents.processes.models import Process
from tasks.services.timeline import record

# The pause grows with its age, up to the second of these.
FIRST_PAUSE, LONGEST_PAUSE = 0.2, 10


class PortWatch:
    def __init__(self, process: Process, command: Guarded) -> None:
        self.process, self._command = process, command
        self._own_port = process.worktree.port if process.worktree else 0
        self._began = self._look_at = time.monotonic()

    def look(self) -> None:
        """Store the port that the server listens on: its worktree's own, or until then the lowest other."""
        if self.process.port == self._own_port or (now := time.monotonic()) < self._look_at:
            return
        self._look_at = now + min(FIRST_PAUSE + (now - self._began) / 10, LONGEST_PAUSE)
        ports = self._listening()
        if (port := self._own_port if self._own_port in ports else min(ports, default=None)) != self.process.port:
            self.process.port = port
            with transaction.atomic():
                if self.process.this_attempt().update(port=port) and port:
                    message = _("The dev server listens on port %(port)s") % {"port": port}
                    record("process_listening", message, self.process.task_id, process_id=self.process.pk)

    def _listening(self) -> set[int]:
        # A sandbox's own ports show on this machine as its proxy's.
        ports = set(self._command.proxy.ports if isinstance(self._command, Confined) and self._command.proxy else [])
        with contextlib.suppress(psutil.Error):
            for child in self._command.guard.children(recursive=True):
                with contextlib.suppress(psutil.Error):
                    ports |= {
                        each.laddr.port for each in child.net_connections("tcp") if each.status == psutil.CONN_LISTEN
                    }
        return ports
