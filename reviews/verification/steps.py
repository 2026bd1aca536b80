"""Runs a job's processes one after another, ends the job, and recovers it after a crash."""

import contextlib
import logging
import time
from collections.abc import Iterator
from typing import TypeVar

from django.db import OperationalError, transaction
from django.db.models import OuterRef, Subquery
from django.utils.translation import gettext as _

from agents.job_queue.kinds import Evidence, JobKind
from agents.job_queue.lease import Interrupted, Lease
from agents.job_queue.models import Job, Superseded
from agents.job_queue.services import finish_job, recover_job, stop_job
from agents.options import JOB_RETRIES
from agents.processes.models import Process
from agents.processes.services import full_disk_behind, start_process
from agents.workflows.wake_ups import wake_task
from agents.worktrees.models import Worktree
from reviews.options import CHECK_TIMEOUT
from reviews.verification.models import Fault, Step, SteppedJob, Verification
from tasks.lib import disk, provenance
from tasks.lib.errors import Refused
from tasks.models import Gate
from tasks.services import gates

logger = logging.getLogger(__name__)

S = TypeVar("S", bound=SteppedJob)

LOOK_SECONDS = 0.05
# Many steps, such as a commit, are over in a moment.
FIRST_LOOK_SECONDS = 0.01
OPEN_GATE = Subquery(Gate.objects.open().filter(processes=OuterRef("pk")).values("pk")[:1])


class CutOff(Exception):
    """A step's worker died."""


class Steps:
    def __init__(self, job: SteppedJob, lease: Lease) -> None:
        self.job, self.lease = job, lease

    def run(
        self, label: str, command: str, worktree: Worktree | None, kind: str = Process.Kind.LANDING, **fields: object
    ) -> Process:
        """Run a command that is not a check. `fields` are set on its `Process`."""
        return self.run_step(Step(label=label), kind, command, worktree, **fields).process

    def run_step(self, step: Step, kind: str, command: str, worktree: Worktree | None, **fields: object) -> Step:
        """Store the step, and wait for its process to end. Raises `Interrupted` if that or the job was stopped."""
        self.require_wanted()
        with transaction.atomic():
            self.say(step.label)
            usual: dict[str, object] = {"time_limit": CHECK_TIMEOUT.get(), "is_by_person": self.job.is_by_person}
            usual |= {"part_of": f"{self.job._meta.model_name}-{self.job.pk}"}
            step.process = process = start_process(kind, command, worktree, **usual | fields)
            step.attempt, step.label = self.job.attempt, step.label[:2000]
            self.job.steps.add(step, bulk=False)
        asked, pause = None, FIRST_LOOK_SECONDS
        while waiting := Process.objects.active().filter(pk=process.pk).values_list(OPEN_GATE):
            if asked != (asked := waiting[0][0]):
                self.say(_waiting_for(asked) if asked else step.label)
            self.lease.require_held()
            if self.lease.interrupt:
                raise Interrupted
            time.sleep(pause := min(pause * 1.1, LOOK_SECONDS))
        process.refresh_from_db()
        if process.crashes:
            raise CutOff
        if process.error and (full := full_disk_behind(process)):  # It says nothing of the work, nor would the next.
            Step.objects.filter(pk=step.pk).update(fault=Fault.DISK)
            raise disk.DiskFull(f"{step.label}: {full}")
        if process.status == Process.Status.CANCELLED and process.error:  # A person did not allow it.
            raise Refused(f"{step.label}: {process.error}")
        if process.status == Process.Status.CANCELLED:
            raise Interrupted
        return step

    @transaction.atomic
    def say(self, progress: str) -> None:
        if not self.job.this_attempt().update(progress=progress[:300]):
            raise Superseded

    def require_wanted(self) -> None:
        interrupt = self.job.this_attempt().values_list("interrupt", flat=True).first()
        if interrupt is None:
            raise Superseded
        if interrupt:
            raise Interrupted

    def require_retry_left(self) -> None:
        if self.job.crashes > JOB_RETRIES.get():
            cause = disk.was_full_since(self.job.started_at)
            raise Refused(
                f"{cause} {_('Try again.')}" if cause else _("Its worker died and no retry is left; try again.")
            )

    def stop_processes(self) -> None:
        """Stop the job's processes, with those that an earlier attempt left, and wait for their end."""
        active = Process.objects.active().filter(pk__in=self.job.steps.values("process"))
        for process in active.all():
            with contextlib.suppress(Refused):
                stop_job(process)
        while active.exists():
            self.lease.require_held()
            time.sleep(LOOK_SECONDS)


def _waiting_for(gate_id: int) -> str:
    return _("Waiting for your answer to gate %(id)s: %(title)s") % {
        "id": gate_id,
        "title": Gate.objects.get(pk=gate_id),
    }


@contextlib.contextmanager
def attempt_at(job: SteppedJob) -> Iterator[Steps]:
    """Hold a job's lease, and end the job by how the block ends. The block itself calls `finish` for a success."""
    with contextlib.suppress(Superseded), Lease(job) as lease:
        steps = Steps(job, lease)
        try:
            steps.stop_processes()
            yield steps
        except (Interrupted, CutOff, OperationalError) as cause:  # The last is a database that went away.
            disk.behind(cause)  # So that it is remembered.
            steps.stop_processes()
            if (
                not isinstance(cause, Interrupted)
                or job.this_attempt().filter(interrupt=Job.Interrupt.SHUTDOWN).exists()
            ):
                recover_job(job)
            else:
                finish(job, Job.Status.CANCELLED)
        except Refused as cause:
            finish(job, Job.Status.FAILED, str(cause))
        except Superseded:
            raise
        except Exception as error:
            logger.exception("%s failed inside Agentic", job)
            finish(job, Job.Status.FAILED, disk.explain(error))


def finish(job: SteppedJob, status: str, error: str = "", message: str = "") -> None:
    """End the job. Raise `Superseded` if this attempt is over, so that the caller's transaction is rolled back."""
    if not finish_job(job, status, error, message=message):
        raise Superseded


class SteppedKind(JobKind[S]):
    """The hooks by which the job queue ends, recovers and stops a verification, a landing or a preparation."""

    def before_finish(self, job: S, error: str, evidence: Evidence) -> dict[str, object]:
        if gate_id := getattr(job, "gate_id", None):
            gates.withdraw(Gate.objects.filter(pk=gate_id), _("it was stopped"))
        return {"progress": ""}

    def describe_end(self, job: S) -> str:
        words = _("%(name)s was stopped") if job.status == Job.Status.CANCELLED else _("%(name)s failed. %(cause)s")
        return words % {"name": job, "cause": job.error}

    def after_finish(self, job: S) -> None:
        if job.status == Job.Status.FAILED and isinstance(job, Verification) and _was_allowed_meanwhile(job):
            Verification.objects.create(task=job.task, worktree=job.worktree, is_by_person=job.is_by_person)
        wake_task(job.task_id)

    def after_cut_off(self, job: S) -> None:
        """Queue the job again. The new attempt first finds out what the last one did, and then whether to go on."""
        is_shutdown = job.interrupt == Job.Interrupt.SHUTDOWN
        kept = {"interrupt": "" if is_shutdown else job.interrupt, "crashes": job.crashes + (not is_shutdown)}
        job.this_attempt().update(**job.as_requeued | kept)

    def require_stoppable(self, job: S) -> None:
        provenance.require_person(_("Only a person can stop that."))
        if not job.is_active:
            raise Refused(_("%(name)s has already ended.") % {"name": job})

    def ask_to_stop(self, job: S) -> bool:
        """Leave the stop to a worker even while the job is requeued, since a branch may have moved already."""
        return bool(job.unless_over().exclude(started_at=None).update(interrupt=Job.Interrupt.CANCEL))


def _was_allowed_meanwhile(job: SteppedJob) -> bool:
    """Return whether a person has allowed what the sandbox refused a step, while the later steps ran."""
    refused = Gate.objects.filter(kind=Gate.Kind.ACCESS, processes__step__in=job.steps.filter(fault=Fault.SANDBOX))
    return set(refused.values_list("state", flat=True)) == {Gate.State.APPROVED}
