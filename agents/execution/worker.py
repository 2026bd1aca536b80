"""The run cluster's own work: it says that it lives, recovers jobs that were cut off, and dispatches."""

import logging
import os
from datetime import timedelta

import psutil
from django.conf import settings
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from agents.guard.command import is_alive, kill_marked
from agents.hosts import services as hosts
from agents.job_queue import dispatcher
from agents.job_queue.kinds import KINDS, kind_of
from agents.job_queue.models import Job, Worker
from agents.job_queue.services import recover_job
from agents.job_queue.this_host import this_host
from agents.options import JOB_HEARTBEAT, WORKER_SWEEP
from tasks.lib import disk
from tasks.lib.background import EACH_TURN, LONG, Hosts, drop_taken_messages, every
from tasks.lib.pauses import PauseDetector
from tasks.lib.transactions import out_of_line
from tasks.services.timeline import record

logger = logging.getLogger(__name__)

HEARTBEAT = timedelta(seconds=4)


class ThisWorker:
    """The run cluster's row of `Worker`. Making one declares its periodic work, in the order in which that is done."""

    def __init__(self) -> None:
        self.worker = Worker(host=settings.HOST_NAME, pid=os.getpid(), slots=0)
        self._lease = timedelta(seconds=JOB_HEARTBEAT.get())
        self._clock = PauseDetector(min(HEARTBEAT, self._lease / 2))
        every(EACH_TURN, LONG)(self._keep_alive)
        every(WORKER_SWEEP.get, LONG)(self._sweep)
        every(EACH_TURN, LONG, on=Hosts.HOME)(dispatcher.dispatch)

    def begin_shutdown(self) -> None:
        with transaction.atomic():
            Worker.objects.filter(pk=self.worker.pk).delete()
            for jobs in self.own_jobs():
                jobs.filter(interrupt="").update(interrupt=Job.Interrupt.SHUTDOWN)
                for job in jobs:
                    kind_of(job).alert(job)
            record("worker_stopped", _("A worker stopped on %(host)s") % {"host": self.worker.host})

    def own_jobs(self) -> list[QuerySet[Job]]:
        pids = [child.pid for child in psutil.Process().children()]
        return [jobs.filter(host=self.worker.host, pid__in=pids) for jobs in _running()]

    def _keep_alive(self) -> None:
        disk.full(settings.DATA_DIR)  # Notes a full disk, to explain a later crash.
        self._clock.look()
        if not self.worker.pk or not timedelta(0) <= self._clock.now - self.worker.heartbeat_at < HEARTBEAT:
            self._announce()

    def _announce(self) -> None:
        others = Worker.objects.filter(host=self.worker.host).exclude(pk=self.worker.pk)
        gone = [other.pk for other in others if other.pid == self.worker.pid or not is_alive(other.pid)]
        self.worker.heartbeat_at = timezone.now()  # First: it also dates what is announced.
        hosts.announce()
        self.worker.slots = this_host.slots()
        unchanged = Worker.objects.alive().filter(pk=self.worker.pk, slots=self.worker.slots)
        with out_of_line():
            if not gone and unchanged.update(heartbeat_at=self.worker.heartbeat_at):
                return
        with transaction.atomic():
            Worker.objects.filter(pk__in=gone).delete()
            if not self.worker.pk:
                record("worker_started", _("A worker started on %(host)s") % {"host": self.worker.host})
            self.worker.save()

    def _sweep(self) -> None:
        """Recover the jobs whose worker has died or is stuck."""
        for job in [job for jobs in _running() for job in jobs.filter(this_host.judged_jobs)]:
            if (has_died := job.has_died) or self._has_lapsed(job):
                cause = "its worker died" if has_died else "its heartbeat has stopped"
                logger.warning("Recovering %s: %s", job.process_mark, cause)
                self._kill_if_wedged(job)
                kill_marked(job.process_mark)  # First, so that a run never has two live agents.
                recover_job(job)
                drop_taken_messages(dispatcher.own_queue())

    def _has_lapsed(self, job: Job) -> bool:
        """Return whether the job was silent for a whole lease in which the machine and the database were awake."""
        if not job.heartbeat_at or self._clock.now - job.heartbeat_at <= self._lease:
            return False
        self._announce()  # A write, so that a locked database pauses us as it does the job.
        self._clock.look()
        return (
            self._clock.has_run_for(self._lease) and job.this_attempt().filter(heartbeat_at=job.heartbeat_at).exists()
        )

    def _kill_if_wedged(self, job: Job) -> None:
        """Kill the job's worker process. A frozen one may count as the spare, so that no other is started."""
        for child in psutil.Process().children() if job.host == self.worker.host else []:
            if child.pid == job.pid:
                child.kill()


def _running() -> list[QuerySet[Job]]:
    return [kind.model.objects.running().defer(*kind.large_fields) for kind in KINDS.values()]
