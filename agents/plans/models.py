from typing import Self

from django.core.validators import MaxLengthValidator
from django.db import models
from django.urls import reverse
from django.utils.translation import gettext_lazy as _

from agents.processes.models import Process
from agents.runs.models import Run
from items.models import Item
from tasks.models import Repository, Task


class PlanQuerySet(models.QuerySet["Plan"]):
    def unpicked(self, task: Task) -> Self:
        """Keep the plans whose prototypes compete, and that have not picked this task."""
        return self.filter(mode=Plan.Mode.PROTOTYPE).exclude(picked=task)


class Plan(models.Model):
    """Tasks proposed for a goal. None of them exists until a person accepts it."""

    class Mode(models.TextChoices):
        PARALLEL = "parallel", _("Parallel")
        PROTOTYPE = "prototype", _("Prototype")
        EXPLORATION = "exploration", _("Exploration")

    goal = models.TextField(validators=[MaxLengthValidator(20_000)])
    mode = models.CharField(max_length=20, choices=Mode, default=Mode.PARALLEL)
    repository = models.ForeignKey(Repository, models.CASCADE, null=True, blank=True, related_name="plans")
    # None for an outline, which no agent wrote.
    run = models.OneToOneField(Run, models.SET_NULL, null=True, blank=True, related_name="plan")
    summary = models.TextField(blank=True)
    # Each has `key`, `title`, `description`, `criteria`, `commands` and `after`; once accepted, also `task_id`.
    steps = models.JSONField(default=list, blank=True)
    files = models.JSONField(default=list, blank=True)
    tasks = models.ManyToManyField(Task, related_name="plans", blank=True)
    # What the planner reads, such as research or a library's docs. Its tasks get them too.
    items = models.ManyToManyField(Item, related_name="plans", blank=True)
    picked = models.ForeignKey(Task, models.SET_NULL, null=True, blank=True, related_name="+")
    created_at = models.DateTimeField(auto_now_add=True)
    accepted_at = models.DateTimeField(null=True, blank=True)
    discarded_at = models.DateTimeField(null=True, blank=True)

    objects = PlanQuerySet.as_manager()

    class Meta:
        verbose_name = _("plan")
        ordering = ["-id"]

    def __str__(self) -> str:
        return self.goal.partition("\n")[0][:200]

    def get_absolute_url(self) -> str:
        return reverse("plan", args=[self.pk])

    @property
    def status(self) -> str:
        if self.accepted_at or self.discarded_at:
            return "accepted" if self.accepted_at else "discarded"
        return "proposed" if self.steps else "drafting" if self.run and self.run.is_active else "failed"

    @property
    def status_in_words(self) -> str:
        words = {"accepted": _("Accepted"), "discarded": _("Discarded"), "proposed": _("Proposed")}
        return str((words | {"drafting": _("Being written"), "failed": _("Failed")})[self.status])

    @property
    def error(self) -> str:
        return ((self.run and self.run.error) or str(_("The agent was stopped."))) if self.status == "failed" else ""

    @property
    def is_outline(self) -> bool:
        return not self.run_id

    @property
    def tag(self) -> str:
        return f"plan-{self.pk}"


class PlanRun(models.Model):
    """A plan's commands, rehearsed or executed."""

    plan = models.ForeignKey(Plan, models.CASCADE, related_name="plan_runs")
    allow_run = models.BooleanField(default=False)
    cwd = models.CharField(max_length=4096, blank=True)
    # A record for each command, with `step`, `command`, `status`, `exit_code`, `output` and `process_id`.
    records = models.JSONField(default=list, blank=True)
    # The command under way.
    process = models.OneToOneField(Process, models.SET_NULL, null=True, blank=True, related_name="plan_run")
    files = models.JSONField(default=list, blank=True)
    error = models.TextField(blank=True)
    created_at = models.DateTimeField(auto_now_add=True)
    ended_at = models.DateTimeField(null=True, blank=True)

    class Meta:
        verbose_name = _("run of a plan")
        verbose_name_plural = _("runs of plans")
        ordering = ["-id"]

    def __str__(self) -> str:
        return f"{self.plan_id}.{self.pk}"
