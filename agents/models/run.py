from datetime import timedelta
from typing import Self

from django.core.validators import MaxLengthValidator
from django.db import models
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from agents.models.harness import Harness, Policy
from agents.models.worktree import Worktree
from tasks import provenance
from tasks.models import Gate, Task

# A worker or run that has not been heard from for this long counts as gone.
LEASE = timedelta(seconds=15)


class WorkerQuerySet(models.QuerySet["Worker"]):
    def alive(self) -> Self:
        return self.filter(heartbeat_at__gt=timezone.now() - LEASE)


class Worker(models.Model):
    """A django-q2 cluster that executes runs."""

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


class Session(models.Model):
    """One conversation with a harness, in one folder."""

    task = models.ForeignKey(Task, models.CASCADE, null=True, blank=True, related_name="sessions")
    harness = models.ForeignKey(Harness, models.SET_NULL, null=True, related_name="sessions")
    worktree = models.ForeignKey(Worktree, models.SET_NULL, null=True, blank=True, related_name="sessions")
    cwd = models.CharField(max_length=4096)
    # The harness's own id for it; blank until the agent has started.
    external_id = models.CharField(max_length=255, blank=True)
    label = models.CharField(max_length=200, blank=True)
    # Requests that the person allowed for the rest of the session.
    allowed = models.JSONField(default=list, blank=True)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        verbose_name = _("session")
        ordering = ["-id"]

    def __str__(self) -> str:
        return self.label or self.external_id or f"#{self.pk}"


class RunQuerySet(models.QuerySet["Run"]):
    def active(self) -> Self:
        return self.filter(status__in=[Run.Status.QUEUED, Run.Status.RUNNING])

    def queued(self) -> Self:
        return self.filter(status=Run.Status.QUEUED)

    def running(self) -> Self:
        return self.filter(status=Run.Status.RUNNING)

    def chats(self) -> Self:
        return self.filter(kind=Run.Kind.CHAT)

    def with_session(self) -> Self:
        return self.select_related("session__harness")

    def with_waiting(self) -> Self:
        """Adds `is_waiting`: the run has asked something that nobody has answered."""
        return self.annotate(is_waiting=models.Exists(Gate.objects.open().filter(runs=models.OuterRef("pk"))))

    def readable(self) -> Self:
        """An agent reads only its own run and those of its task."""
        who = provenance.current()
        return self.filter(models.Q(pk=who.run_id or 0) | models.Q(task_id=who.task_id or 0)) if who.is_agent else self


class Run(models.Model):
    """One prompt turn. The row is the truth; its queue message is only a hint."""

    class Kind(models.TextChoices):
        CHAT = "chat", _("Chat")
        REFRESH_CONTEXT = "refresh_context", _("Summary")

    class Status(models.TextChoices):
        QUEUED = "queued", _("Queued")
        RUNNING = "running", _("Running")
        SUCCEEDED = "succeeded", _("Finished")
        FAILED = "failed", _("Failed")
        CANCELLED = "cancelled", _("Stopped")

    class Interrupt(models.TextChoices):
        CANCEL = "cancel"
        SHUTDOWN = "shutdown"

    session = models.ForeignKey(Session, models.CASCADE, related_name="runs")
    task = models.ForeignKey(Task, models.CASCADE, null=True, blank=True, related_name="runs")
    kind = models.CharField(max_length=20, choices=Kind, default=Kind.CHAT)
    prompt = models.TextField(validators=[MaxLengthValidator(500_000)])
    permissions = models.CharField(max_length=10, choices=Policy)
    model = models.CharField(max_length=200, blank=True)
    gates = models.ManyToManyField(Gate, related_name="runs", blank=True)

    status = models.CharField(max_length=10, choices=Status, default=Status.QUEUED, db_index=True)
    stop_reason = models.CharField(max_length=100, blank=True)
    error = models.TextField(blank=True)
    last_seq = models.PositiveIntegerField(default=0)

    # Every write by a worker is conditional on this, which fences off one that was given up for dead.
    attempt = models.PositiveIntegerField(default=1)
    crashes = models.PositiveIntegerField(default=0)
    was_prompted = models.BooleanField(default=False)
    interrupt = models.CharField(max_length=10, choices=Interrupt, blank=True)
    offered_at = models.DateTimeField(null=True, blank=True)
    heartbeat_at = models.DateTimeField(null=True, blank=True)
    host = models.CharField(max_length=255, blank=True)
    pid = models.PositiveIntegerField(null=True, blank=True)

    context_used = models.PositiveBigIntegerField(null=True, blank=True)
    context_size = models.PositiveBigIntegerField(null=True, blank=True)

    created_at = models.DateTimeField(auto_now_add=True)
    started_at = models.DateTimeField(null=True, blank=True)
    ended_at = models.DateTimeField(null=True, blank=True)

    objects = RunQuerySet.as_manager()

    # Set by the queries that ask for them.
    is_waiting: bool
    open_gates: list[Gate]

    class Meta:
        verbose_name = _("run")
        ordering = ["-id"]

    def __str__(self) -> str:
        return _("Run %(id)s") % {"id": self.pk}

    def get_absolute_url(self) -> str:
        return reverse("run", args=[self.pk])

    @property
    def is_active(self) -> bool:
        return self.status in (self.Status.QUEUED, self.Status.RUNNING)

    @property
    def duration(self) -> timedelta | None:
        return self.ended_at - self.started_at if self.ended_at and self.started_at else None

    @property
    def writes(self) -> bool:
        return self.permissions != Policy.READ

    @property
    def process_mark(self) -> str:
        return f"run-{self.pk}-{self.attempt}"

    def this_attempt(self) -> RunQuerySet:
        """This row, for as long as the attempt that we hold is the running one."""
        return Run.objects.running().filter(pk=self.pk, attempt=self.attempt)
