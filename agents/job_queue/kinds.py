"""The kinds of long job. All are offered, claimed, ended and recovered in one way, and differ only in these hooks."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from typing import Generic, TypeVar

from agents.job_queue.models import Job
from agents.job_queue.places import HOME, Places

J = TypeVar("J", bound=Job)
# What backs up an error, such as a program's standard error or the id of a process.
Evidence = Mapping[str, str | int]

# By the label of the kind's model.
KINDS: dict[str, "JobKind"] = {}


class JobKind(ABC, Generic[J]):
    """What is particular to one model of job. Every method but `execute` is called in a transaction."""

    model: type[J]
    # The fields that a sweep need not load.
    large_fields: tuple[str, ...] = ()

    def place_queued(self) -> Iterable[tuple[J, str]]:
        """Return the queued jobs that may start now, each with a place that is up."""
        return [(job, HOME) for job in self.startable()] if Places().is_up(HOME) else []

    def startable(self) -> Iterable[J]:
        return self.model._default_manager.filter(status=Job.Status.QUEUED)

    def hand_over(self, job: J, place: str) -> bool:
        """Give an offered job to a thread that already waits for it. Return False to have a worker start one."""
        return False

    @abstractmethod
    def execute(self, job_id: int, attempt: int) -> None:
        """Claim the job and carry it out, in a thread of a worker."""

    def before_finish(self, job: J, error: str, evidence: Evidence) -> dict[str, object]:
        """Close what the attempt has left open, and return any more fields to store with its end."""
        return {}

    @abstractmethod
    def describe_end(self, job: J) -> str:
        """Return the timeline's sentence for a job that has ended, or "" to record none."""

    @abstractmethod
    def after_finish(self, job: J) -> None:
        """Start what follows from the job's end."""

    @abstractmethod
    def after_cut_off(self, job: J) -> None:
        """Requeue or finish a running job whose worker has died or is shutting down."""

    @abstractmethod
    def require_stoppable(self, job: J) -> None:
        """Refuse to stop a job that has ended, or for anyone but a person."""

    def ask_to_stop(self, job: J) -> bool:
        """Leave the stop to a worker, if one has begun the job. Return whether one has."""
        return bool(job.this_attempt().update(interrupt=Job.Interrupt.CANCEL))

    def alert(self, job: J) -> None:
        """Have a running job look at its row at once."""


def register(kind: type[JobKind[J]]) -> type[JobKind[J]]:
    """Add a kind to the job queue. A feature does so in its `job_kinds.py`."""
    KINDS[kind.model._meta.label] = kind()
    return kind


def kind_of(job: J) -> JobKind[J]:
    return KINDS[job._meta.label]
