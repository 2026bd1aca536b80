"""The base of every long job, and the workers and hosts that carry jobs out."""

from collections import Counter
from datetime import timedelta
from typing import Self, TypeVar

from django.conf import settings
from django.db import models
from django.db.models import Exists, OuterRef
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from agents.guard.command import is_alive

J = TypeVar("J", bound=models.Model, covariant=True)

# A worker that has not been heard from for this long counts as gone. A job's limit is `JOB_HEARTBEAT`.
WORKER_LEASE = timedelta(seconds=15)


class Superseded(Exception):
    """This attempt was given up for dead, and another may be running."""


class WorkerQuerySet(models.QuerySet["Worker"]):
    def alive(self) -> Self:
        return self.filter(heartbeat_at__gt=timezone.now() - WORKER_LEASE)

    def slots_by_host(self) -> Counter[str]:
        return Counter(dict(self.order_by().values_list("host").annotate(models.Sum("slots"))))


class Worker(models.Model):
    """A django-q2 cluster that executes runs and processes."""

    host = models.CharField(max_length=255)
    pid = models.PositiveIntegerField()
    slots = models.PositiveIntegerField()
    started_at = models.DateTimeField(auto_now_add=True)
    heartbeat_at = models.DateTimeField(default=timezone.now)

    objects = WorkerQuerySet.as_manager()

    class Meta:
        verbose_name = _("worker")
        ordering = ["id"]

    def __str__(self) -> str:
        return f"{self.host}:{self.pid}"


class JobQuerySet(models.QuerySet[J]):
    def active(self) -> Self:
        return self.filter(status__in=[Job.Status.QUEUED, Job.Status.RUNNING])

    def queued(self) -> Self:
        return self.filter(status=Job.Status.QUEUED)

    def running(self) -> Self:
        return self.filter(status=Job.Status.RUNNING)


class Job(models.Model):
    """Long work that a worker claims, holds by a lease, and ends. The row is the truth; a queue message is a hint."""

    class Status(models.TextChoices):
        QUEUED = "queued", _("Queued")
        RUNNING = "running", _("Running")
        SUCCEEDED = "succeeded", _("Finished")
        FAILED = "failed", _("Failed")
        CANCELLED = "cancelled", _("Stopped")

    class Interrupt(models.TextChoices):
        CANCEL = "cancel"
        STEER = "steer"
        SHUTDOWN = "shutdown"

    status = models.CharField(max_length=10, choices=Status, default=Status.QUEUED, db_index=True)
    error = models.TextField(blank=True)

    # Every write by a worker is conditional on this, which fences off one that was given up for dead.
    attempt = models.PositiveIntegerField(default=1)
    crashes = models.PositiveIntegerField(default=0)
    interrupt = models.CharField(max_length=10, choices=Interrupt, blank=True)
    offered_at = models.DateTimeField(null=True, blank=True)
    heartbeat_at = models.DateTimeField(null=True, blank=True)
    # Where it runs. While it is queued, the host that it was offered to, or blank for the home.
    host = models.CharField(max_length=255, blank=True)
    pid = models.PositiveIntegerField(null=True, blank=True)

    created_at = models.DateTimeField(auto_now_add=True)
    started_at = models.DateTimeField(null=True, blank=True)
    ended_at = models.DateTimeField(null=True, blank=True)

    task_id: int | None

    class Meta:
        abstract = True

    @property
    def is_active(self) -> bool:
        return self.status in (self.Status.QUEUED, self.Status.RUNNING)

    @property
    def duration(self) -> timedelta | None:
        return self.ended_at - self.started_at if self.ended_at and self.started_at else None

    @property
    def process_mark(self) -> str:
        return f"{self._meta.model_name}-{self.pk}-{self.attempt}"

    @property
    def has_died(self) -> bool:
        """Whether the job's worker was on this machine, and is gone."""
        return self.host == settings.HOST_NAME and not is_alive(self.pid or 0)

    @property
    def as_requeued(self) -> dict[str, object]:
        """The fields that put the job back in the queue as a new attempt."""
        return {"status": self.Status.QUEUED, "attempt": self.attempt + 1, "offered_at": None, "interrupt": ""}

    def this_attempt(self) -> models.QuerySet[Self]:
        """Select this row for as long as the attempt that we hold is the running one."""
        return type(self)._default_manager.filter(pk=self.pk, attempt=self.attempt, status=self.Status.RUNNING)

    def unless_over(self) -> models.QuerySet[Self]:
        """Select this row for as long as the attempt that we hold is queued or running."""
        active = [self.Status.QUEUED, self.Status.RUNNING]
        return type(self)._default_manager.filter(pk=self.pk, attempt=self.attempt, status__in=active)

    def lock_attempt(self) -> Self | None:
        """Lock the row and read it afresh, unless this attempt is over. The lock waits for any out-of-line write."""
        return self.unless_over().select_for_update().first()


class HostQuerySet(models.QuerySet["Host"]):
    def alive(self) -> Self:
        return self.filter(Exists(Worker.objects.alive().filter(host=OuterRef("name"))))


class Host(models.Model):
    """A machine with a worker. The home has the worktrees, and any other works in copies of them."""

    name = models.CharField(max_length=255, unique=True)
    is_home = models.BooleanField(default=False)
    # The home's follows from the shared secret. Any other's tells two machines of one name apart.
    mark = models.CharField(max_length=64, blank=True)
    # Of the home: where other hosts reach it, and the settings in its environment, which they adopt.
    url = models.CharField(max_length=2000, blank=True)
    configuration = models.JSONField(default=dict, blank=True)
    # The ids of the harnesses that are installed there, and of the repositories that it has cloned.
    harnesses = models.JSONField(default=list, blank=True)
    repositories = models.JSONField(default=list, blank=True)
    is_draining = models.BooleanField(default=False)
    created_at = models.DateTimeField(auto_now_add=True)

    objects = HostQuerySet.as_manager()

    class Meta:
        verbose_name = _("host")
        ordering = ["-is_home", "name"]
        constraints = [models.UniqueConstraint(fields=["is_home"], condition=models.Q(is_home=True), name="one_home")]

    def __str__(self) -> str:
        return self.name


def harnesses_elsewhere() -> set[str]:
    return {pk for ids in Host.objects.filter(is_home=False).values_list("harnesses", flat=True) for pk in ids}
