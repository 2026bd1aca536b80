"""A django-q2 cluster that survives SIGKILL of any one process and grows with its work.

Stock `qcluster` stalls for good if a worker dies while it reads its queue, and has a fixed pool,
in which a run that waits for an answer would keep another from starting.
"""

import contextlib
import gc
import logging
import os
import select
import signal
import threading
import time
from collections.abc import Callable
from multiprocessing.process import BaseProcess
from queue import SimpleQueue
from uuid import uuid4

from django import db
from django.conf import settings
from django.dispatch import receiver
from django.utils import timezone, translation
from django.utils.module_loading import autodiscover_modules
from django_q.brokers import Broker, get_broker
from django_q.cluster import Sentinel  # Sets Django up.
from django_q.monitor import monitor
from django_q.signals import pre_execute

import agents.execution.run_job  # Loaded before the fork, as is the engine, so that the workers share them.
import agents.workflows.engine  # noqa: F401
from agentic_site.config.lifeline import die_with_supervisor, lifeline
from agentic_site.server import housekeeping  # noqa: F401 - declares periodic work
from agentic_site.server.mailbox import Mailbox
from agents.execution.worker import ThisWorker
from agents.job_queue.dispatcher import own_queue
from agents.job_queue.this_host import this_host
from tasks.lib import background
from tasks.lib.features import feature_modules
from tasks.lib.job_notes import Page, note_task
from tasks.lib.language import chosen_or_english

logger = logging.getLogger(__name__)

CYCLE_SECONDS = 0.1
SHUTDOWN_SECONDS = 5
IDLE, RECYCLED = -1, -2


class Results:
    """Lets each worker store its own results, in place of django-q2's queue of results and its process."""

    def __init__(self, broker: Broker) -> None:
        self._broker = broker

    def put(self, task: dict[str, object]) -> None:
        note_task(None)
        self.file(task)

    def file(self, task: dict[str, object]) -> None:
        only = SimpleQueue[object]()
        only.put(task)
        only.put("STOP")
        try:
            monitor(only, self._broker)
        except db.DatabaseError:
            logger.exception("The message for %s could not be deleted", task["func"])
        if settings.CLUSTER == "runs":
            db.connection.close()  # Its jobs' threads have their own, and PostgreSQL allows only so many.


class Cluster(Sentinel):
    most_workers = 5  # Verified worktrees may keep one busy with watching them.
    periodic_work = background.SHORT
    pusher: BaseProcess | None

    def __init__(self, queue: str = background.SHORT) -> None:
        # Plain events: the supervisor ends a cluster by signal, so no process waits on another's.
        super().__init__(threading.Event(), threading.Event(), uuid4(), broker=get_broker(queue), start=False)
        self.task_queue, self.result_queue = Mailbox(), Results(self.broker)
        self.event_out = threading.Event()
        self._is_stopping = self._has_surplus = False
        self._pages: dict[int, Page] = {}
        background.every(background.EACH_TURN, background.SHORT)(self._retire_a_spare)

    def wind_down(self) -> None:
        pass

    def serve(self) -> None:
        signal.signal(signal.SIGTERM, lambda *_: setattr(self, "_is_stopping", True))
        this_host.adopt_home_settings()  # Before the first worker is forked.
        autodiscover_modules("periodic")
        for app in ("agents", "reviews"):
            feature_modules(app, "periodic")
        gc.freeze()
        while not self._is_stopping:
            self._replenish()
            until_due = background.call_due(self.periodic_work, this_host.role)
            if select.select([lifeline()], [], [], min(until_due, CYCLE_SECONDS))[0]:
                return
        self.wind_down()

    def spawn_process(self, target: Callable[..., None], *args: object) -> BaseProcess:
        db.connections.close_all()  # A forked SQLite connection corrupts the database.
        return super().spawn_process(target, *args)

    def spawn_worker(self) -> None:
        page = Page()
        super().spawn_worker()
        self._pages[self.pool[-1].pid] = page

    def _record_death(self, page: Page, exit_code: int) -> None:
        """File the job that a worker died in as a failure, which also logs it and deletes its message."""
        cause = f"Its worker died (exit code {exit_code})."
        try:
            if (note := page.read()).task:
                self.result_queue.file(note.task | {"success": False, "result": cause, "stopped": timezone.now()})
            if note.on_death:
                background.enqueue(note.on_death, *note.arguments)
        except Exception:  # The worker may have been killed while it wrote its note.
            logger.exception("A job's failure could not be recorded. %s", cause)

    def _retire_a_spare(self) -> None:
        """Stop one idle worker if there have been too many for two turns, as after a burst of jobs."""
        had_surplus, self._has_surplus = self._has_surplus, self._spares() > 1
        if had_surplus and self._has_surplus:
            self._has_surplus = False
            self.task_queue.put("STOP")

    def _spares(self) -> int:
        return sum(worker.timer.get_obj().value == IDLE for worker in self.pool)

    def _replenish(self) -> None:
        for worker in [worker for worker in self.pool if not worker.is_alive()]:
            self.pool.remove(worker)
            self._record_death(self._pages.pop(worker.pid), worker.exitcode)
        if not self._spares() and len(self.pool) < self.most_workers:
            self.spawn_worker()
        if not (self.pusher and self.pusher.is_alive()):
            self.pusher = self.spawn_pusher()


class RunCluster(Cluster):
    most_workers = 1000  # The dispatcher keeps the real limit.
    periodic_work = background.LONG

    def __init__(self) -> None:
        super().__init__(own_queue())
        self.worker = ThisWorker()

    def _spares(self) -> int:
        """Count busy workers too: a job here only starts a thread, which is quicker than forking another worker."""
        return sum(worker.timer.get_obj().value != RECYCLED for worker in self.pool)

    def wind_down(self) -> None:
        if self.pusher:
            self.pusher.kill()
        self.worker.begin_shutdown()
        deadline = time.monotonic() + SHUTDOWN_SECONDS
        while any(jobs.exists() for jobs in self.worker.own_jobs()) and time.monotonic() < deadline:
            time.sleep(CYCLE_SECONDS)


@receiver(pre_execute)
def _before_each_job(task: dict[str, object], **details: object) -> None:
    note_task(task)
    with contextlib.suppress(db.DatabaseError):  # The job itself deals with that.
        translation.activate(chosen_or_english())


def _in_each_child() -> None:
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    die_with_supervisor()


if __name__ == "__main__":
    os.register_at_fork(after_in_child=_in_each_child)
    (RunCluster if settings.CLUSTER == "runs" else Cluster)().serve()
    os.killpg(0, signal.SIGKILL)
