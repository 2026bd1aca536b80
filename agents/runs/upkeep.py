"""What a worker does every second besides running agents."""

import os
import socket
from datetime import datetime, timedelta

import psutil
from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _
from django_q.models import OrmQ

from agents.models import Run, Worker
from agents.models.run import LEASE, RunQuerySet
from agents.options import WORKER_CONCURRENCY
from agents.processes.guarded import is_alive, kill_marked
from agents.runs import lifecycle, queue
from tasks.services.timeline import record

HEARTBEAT = timedelta(seconds=4)


class Upkeep:
    def __init__(self) -> None:
        self.worker = Worker(host=socket.gethostname(), pid=os.getpid(), slots=0)
        self._ticked_at = timezone.now()
        self._woke_at: datetime | None = None

    def tick(self) -> None:
        now = timezone.now()
        if now - self._ticked_at > HEARTBEAT:
            self._woke_at = now
        self._ticked_at = now
        if not self.worker.pk or not timedelta(0) <= now - self.worker.heartbeat_at < HEARTBEAT:
            self._announce()
        # After the machine slept every lease looks lapsed; its holders get time to speak up.
        self._recover_runs(trust_leases=not self._woke_at or now - self._woke_at > LEASE)
        queue.dispatch()

    def begin_shutdown(self) -> None:
        with transaction.atomic():
            Worker.objects.filter(pk=self.worker.pk).delete()
            self.own_runs().filter(interrupt="").update(interrupt=Run.Interrupt.SHUTDOWN)
            record("worker_stopped", _("A worker stopped"))

    def own_runs(self) -> RunQuerySet:
        pids = [child.pid for child in psutil.Process().children()]
        return Run.objects.running().filter(host=self.worker.host, pid__in=pids)

    def _announce(self) -> None:
        others = Worker.objects.filter(host=self.worker.host).exclude(pk=self.worker.pk)
        gone = [other.pk for other in others if other.pid == self.worker.pid or not is_alive(other.pid)]
        with transaction.atomic():
            Worker.objects.filter(pk__in=gone).delete()
            if not self.worker.pk:
                record("worker_started", _("A worker started"))
            self.worker.slots, self.worker.heartbeat_at = WORKER_CONCURRENCY.get(), timezone.now()
            self.worker.save()

    def _recover_runs(self, trust_leases: bool) -> None:
        for run in Run.objects.running().defer("prompt"):
            has_died = run.host == self.worker.host and not is_alive(run.pid or 0)
            has_lapsed = trust_leases and run.heartbeat_at and run.heartbeat_at < timezone.now() - LEASE
            if has_died or has_lapsed:
                kill_marked(run.process_mark)  # First, so that the run never has two live agents.
                lifecycle.recover(run)
                # The dead worker's message stays locked for good. The others in flight need theirs no more.
                OrmQ.objects.filter(key=queue.CLUSTER, lock__gt=timezone.now()).delete()
