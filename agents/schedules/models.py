from datetime import datetime, timedelta
from typing import Self

from django.core.validators import MaxLengthValidator, MaxValueValidator
from django.db import models
from django.db.models import Case, F, OuterRef, Q, Subquery, Value, When
from django.db.models.functions import Coalesce
from django.urls import reverse
from django.utils.translation import gettext_lazy as _

from agents.acp.policy import CHOOSABLE_POLICIES
from agents.harnesses.models import Harness
from agents.processes.models import Process
from agents.runs.models import Run
from agents.workflows.models import Enrollment
from tasks.models import Repository, Task
from tasks.models.hideable import Hideable


class Schedule(Hideable):
    """A command, a prompt or a workflow that starts at the times of a cron expression."""

    name = models.CharField(max_length=200)
    schedule = models.CharField(max_length=200)
    timezone = models.CharField(max_length=100)
    enabled = models.BooleanField(default=True)

    command = models.TextField(blank=True, validators=[MaxLengthValidator(20_000)])
    cwd = models.CharField(max_length=4096, blank=True)
    # With a workflow, the description of its task.
    prompt = models.TextField(blank=True, validators=[MaxLengthValidator(100_000)])
    workflow = models.CharField(max_length=50, blank=True)
    # A prompt or a workflow works on this task, or else on a new one in that repository.
    task = models.ForeignKey(Task, models.PROTECT, null=True, blank=True, related_name="schedules")
    repository = models.ForeignKey(Repository, models.PROTECT, null=True, blank=True, related_name="schedules")
    harness = models.ForeignKey(Harness, models.SET_NULL, null=True, blank=True)
    permissions = models.CharField(max_length=10, choices=CHOOSABLE_POLICIES, blank=True)
    time_limit = models.PositiveIntegerField(
        null=True, blank=True, validators=[MaxValueValidator(7 * 24 * 3600)], help_text=_("In seconds.")
    )

    next_run_at = models.DateTimeField(null=True, blank=True, db_index=True, editable=False)
    last_run_at = models.DateTimeField(null=True, blank=True, editable=False)
    # When it was last due while still running.
    skipped_at = models.DateTimeField(null=True, blank=True, editable=False)
    created_at = models.DateTimeField(auto_now_add=True)
    updated_at = models.DateTimeField(auto_now=True)

    class Meta:
        verbose_name = _("schedule")
        ordering = ["name", "id"]

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("schedule", args=[self.pk])

    @property
    def action(self) -> str:
        return "command" if self.command else "workflow" if self.workflow else "prompt"

    @classmethod
    def with_last_run(cls) -> models.QuerySet[Self]:
        last = ScheduleRun.objects.with_status().filter(schedule=OuterRef("pk"))
        facts = {"last_status": "status", "last_exit_code": "process__exit_code"}
        return cls.objects.annotate(**{name: Subquery(last.values(field)[:1]) for name, field in facts.items()})


# What a person can set, by the names that the API and the form use. Both are made from this.
EDITABLE_FIELDS = {each.attname: each for each in Schedule._meta.fields if each.editable and not each.primary_key}


# A failed agent or a parked workflow is not among these, since it has an entry of its own in the inbox.
HAS_FAILED = ~Q(error="") | Q(process__status=Process.Status.FAILED)


class ScheduleRunQuerySet(models.QuerySet["ScheduleRun"]):
    def with_status(self) -> Self:
        """Annotate `status` and `ended_at`, from the process, run or workflow that was started."""

        def of_job(*statuses: str) -> Q:
            return Q(process__status__in=statuses) | Q(run__status__in=statuses)

        status = Case(
            When(~Q(error="") | of_job("failed"), Value("failed")),
            When(of_job("succeeded") | Q(enrollment__status="done"), Value("succeeded")),
            When(of_job("cancelled") | Q(enrollment__status="stopped"), Value("cancelled")),
            default=Value("running"),
        )
        failed_at = Case(When(~Q(error=""), F("started_at")))
        ended_at = Coalesce("process__ended_at", "run__ended_at", "enrollment__ended_at", failed_at)
        return self.annotate(status=status, ended_at=ended_at)

    def ended(self, before: datetime | None = None) -> Self:
        return self.with_status().filter(Q(ended_at__lt=before) if before else Q(ended_at__isnull=False))

    def first_failures(self) -> Self:
        """Keep, for each schedule whose last ended run has failed, the first of those failures in a row."""
        others = ScheduleRun.objects.ended().filter(schedule=OuterRef(OuterRef("pk"))).exclude(HAS_FAILED)
        failures = ScheduleRun.objects.filter(HAS_FAILED, schedule=OuterRef("pk"))
        since = failures.filter(pk__gt=Coalesce(Subquery(others.values("pk")[:1]), 0)).order_by("pk")
        return self.filter(
            pk__in=Schedule.objects.annotate(first=Subquery(since.values("pk")[:1])).exclude(first=None).values("first")
        )

    def repeated_agent_failures(self) -> Self:
        """Keep the runs whose agent failed, as did that of the schedule's run before."""
        before = ScheduleRun.objects.filter(schedule=OuterRef("schedule"), pk__lt=OuterRef("pk"))
        failed = self.filter(run__status=Run.Status.FAILED).alias(
            status_before=Subquery(before.values("run__status")[:1])
        )
        return failed.filter(status_before=Run.Status.FAILED)

    def unstarted(self) -> Self:
        return self.filter(process=None, run=None, enrollment=None, error="")

    def listed(self) -> Self:
        related = self.with_status().select_related("schedule", "process", "run", "enrollment")
        return related.defer(
            "process__log", "run__prompt", "run__changed_files", "enrollment__frozen", "schedule__prompt"
        )


class ScheduleRun(models.Model):
    """A start of a schedule, with the process, run or workflow that it began."""

    schedule = models.ForeignKey(Schedule, models.CASCADE, related_name="runs")
    is_by_hand = models.BooleanField(default=False)
    task = models.ForeignKey(Task, models.SET_NULL, null=True, blank=True, related_name="+")
    process = models.OneToOneField(Process, models.CASCADE, null=True, blank=True, related_name="schedule_run")
    run = models.OneToOneField(Run, models.CASCADE, null=True, blank=True, related_name="schedule_run")
    enrollment = models.OneToOneField(Enrollment, models.CASCADE, null=True, blank=True, related_name="schedule_run")
    # Why nothing could be started.
    error = models.TextField(blank=True)
    started_at = models.DateTimeField(auto_now_add=True)

    objects = ScheduleRunQuerySet.as_manager()

    class Meta:
        db_table = "agents_firing"
        verbose_name = _("run of a schedule")
        verbose_name_plural = _("runs of schedules")
        ordering = ["-id"]

    def __str__(self) -> str:
        return f"{self.schedule_id}.{self.pk}"

    def get_absolute_url(self) -> str:
        if self.process_id or self.run_id:
            return reverse("process", args=[self.process_id]) if self.process_id else reverse("run", args=[self.run_id])
        return (
            reverse("task", args=[self.task_id]) if self.enrollment_id else reverse("schedule", args=[self.schedule_id])
        )

    @property
    def cause(self) -> str:
        job = self.process or self.run
        return self.error or (job.error if job else self.enrollment.reason if self.enrollment else "")

    @property
    def duration(self) -> timedelta | None:
        return ended_at - self.started_at if (ended_at := getattr(self, "ended_at", None)) else None
