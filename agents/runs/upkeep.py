"""What a worker does every second besides running jobs."""

import os
from datetime import datetime, timedelta
from typing import Any

import psutil
from django.conf import settings
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _
from django_q.models import OrmQ
from django_q.tasks import async_task

from agents.autopilot.ticking import Ticker
from agents.hosts import services as hosts
from agents.models import Process, Run, Worker
from agents.models.job import LEASE
from agents.processes import services as processes
from agents.processes.guarded import is_alive, kill_marked
from agents.processes.kinds import MORE_JOBS
from agents.runs import lifecycle, queue
from agents.workflows.waking import offer_due
from tasks import disk
from tasks.services.timeline import record
from tasks.transactions import out_of_line

HEARTBEAT = timedelta(seconds=4)
TIDY_EVERY = timedelta(minutes=1)


class Upkeep:
    def __init__(self) -> None:
        self.worker = Worker(host=settings.HOST_NAME, pid=os.getpid(), slots=0)
        self._ticked_at = timezone.now()
        self._woke_at: datetime | None = None
        self._tidied_at: datetime | None = None
        self._autopilot = Ticker()

    def tick(self) -> None:
        disk.full(settings.DATA_DIR)  # So that it is remembered.
        now = timezone.now()
        if now - self._ticked_at > HEARTBEAT:
            self._woke_at = now
        self._ticked_at = now
        if not self.worker.pk or not timedelta(0) <= now - self.worker.heartbeat_at < HEARTBEAT:
            self._announce()
        # After the machine slept every lease looks lapsed; its holders get time to speak up.
        self._recover_jobs(trust_leases=not self._woke_at or now - self._woke_at > LEASE)
        if settings.IS_AWAY:
            self._tidy_copies()
            return
        queue.dispatch()
        offer_due()
        self._autopilot.tick()

    def begin_shutdown(self) -> None:
        with transaction.atomic():
            Worker.objects.filter(pk=self.worker.pk).delete()
            for jobs in self.own_jobs():
                jobs.filter(interrupt="").update(interrupt=Run.Interrupt.SHUTDOWN)
            record("worker_stopped", _("A worker stopped on %(host)s") % {"host": self.worker.host})

    def own_jobs(self) -> list[QuerySet[Any]]:
        pids = [child.pid for child in psutil.Process().children()]
        return [jobs.filter(host=self.worker.host, pid__in=pids) for jobs in _running()]

    def _announce(self) -> None:
        others = Worker.objects.filter(host=self.worker.host).exclude(pk=self.worker.pk)
        gone = [other.pk for other in others if other.pid == self.worker.pid or not is_alive(other.pid)]
        self.worker.heartbeat_at = timezone.now()  # First: it also dates what is announced.
        hosts.announce()
        self.worker.slots = hosts.own_slots()
        unchanged = Worker.objects.alive().filter(pk=self.worker.pk, slots=self.worker.slots)
        with out_of_line():
            if not gone and unchanged.update(heartbeat_at=self.worker.heartbeat_at):
                return
        with transaction.atomic():
            Worker.objects.filter(pk__in=gone).delete()
            if not self.worker.pk:
                record("worker_started", _("A worker started on %(host)s") % {"host": self.worker.host})
            self.worker.save()

    def _recover_jobs(self, trust_leases: bool) -> None:
        ours = {"host": self.worker.host} if settings.IS_AWAY else {}  # The home judges all hosts' leases.
        for job in [job for jobs in _running() for job in jobs.filter(**ours)]:
            if job.has_died or (trust_leases and job.has_lapsed):
                self._kill_if_wedged(job)
                kill_marked(job.process_mark)  # First, so that a run never has two live agents.
                recover = {Run: lifecycle.recover, Process: processes.recover} | {
                    kind.model: kind.recover for kind in MORE_JOBS
                }
                recover[type(job)](job)
                # The dead worker's message stays locked for good. The others in flight need theirs no more.
                OrmQ.objects.filter(key=queue.own_queue(), lock__gt=timezone.now()).delete()

    def _tidy_copies(self) -> None:
        if not self._tidied_at or self._ticked_at - self._tidied_at > TIDY_EVERY:
            self._tidied_at = self._ticked_at
            async_task("agents.processes.threads.start", "agents.hosts.preparing.tidy_up", cluster=queue.own_queue())

    def _kill_if_wedged(self, job: Run | Process) -> None:
        """A frozen worker may count as the spare one, so that no other is started."""
        for child in psutil.Process().children() if job.host == self.worker.host else []:
            if child.pid == job.pid:
                child.kill()


def _running() -> list[QuerySet[Any]]:
    return [
        Run.objects.running().defer("prompt"),
        Process.objects.running().defer("log"),
        *(kind.model.objects.running() for kind in MORE_JOBS),
    ]
