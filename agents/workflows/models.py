import re
from functools import cached_property
from typing import Self

from django.db import models
from django.db.models import Exists, OuterRef, Q
from django.utils.translation import gettext_lazy as _

from agents.acp.policy import CHOOSABLE_POLICIES
from agents.harnesses.models import Harness
from agents.runs.models import Run
from agents.workflows.definition import APPROVE, CONDITION, GATE, TOOL, Definition, Step
from agents.worktrees.models import Worktree
from tasks.models import Gate, Repository, Task
from tasks.models.hideable import Hideable

VISITS_SHOWN = 500


class Workflow(Hideable):
    """A definition that the owner has stored as YAML."""

    name = models.CharField(max_length=50, editable=False)
    # With one, only its tasks have it.
    repository = models.ForeignKey(Repository, models.CASCADE, null=True, blank=True, related_name="workflows")
    source = models.TextField()
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        verbose_name = _("workflow")
        ordering = ["name", "id"]

    def __str__(self) -> str:
        return self.name


class EnrollmentQuerySet(models.QuerySet["Enrollment"]):
    def active(self) -> Self:
        return self.filter(ended_at=None)

    def with_spent_budget(self) -> Self:
        """Annotate `is_budget_spent`: the agent waits at the gate of the task's own budget."""
        gates = Gate.objects.open().filter(task=OuterRef("task"), kind=Gate.Kind.BUDGET)
        return self.annotate(is_budget_spent=Exists(gates))

    def at_work(self) -> Self:
        return self.active().with_spent_budget().filter(status=Enrollment.Status.RUNNING, is_budget_spent=False)


class Enrollment(models.Model):
    """A task's way through a workflow."""

    class Status(models.TextChoices):
        RUNNING = "running", _("Running")
        BLOCKED = "blocked", _("Waiting for other tasks")
        WAITING = "waiting", _("Waiting for you")
        PARKED = "parked", _("Parked")
        DONE = "done", _("Finished")
        STOPPED = "stopped", _("Stopped")

    task = models.ForeignKey(Task, models.CASCADE, related_name="enrollments")
    name = models.CharField(max_length=50)
    # The definition as it was at the start.
    frozen = models.JSONField()
    # For the agent steps that name none.
    harness = models.ForeignKey(Harness, models.SET_NULL, null=True, blank=True)
    permissions = models.CharField(max_length=10, choices=CHOOSABLE_POLICIES, blank=True)
    autopilot = models.ForeignKey("Autopilot", models.SET_NULL, null=True, blank=True, related_name="enrollments")
    # The pull request that it reads. It then does none of the task's own work.
    item = models.ForeignKey("items.Item", models.SET_NULL, null=True, blank=True, related_name="enrollments")

    status = models.CharField(max_length=10, choices=Status, default=Status.RUNNING)
    # Why it is parked or stopped, or what its gate asks.
    reason = models.TextField(blank=True)
    # Each step's visits since a person last reset them.
    counts = models.JSONField(default=dict, blank=True)
    # The workflow begins only on a base that holds the landed work of the tasks before it.
    awaits_blockers = models.BooleanField(default=True)
    # Why its stack has parked it. Once a person has resumed it, the same cause does not park it again.
    stack_troubles = models.JSONField(default=list, blank=True)
    # A person let it go on past the autopilot's budget.
    may_overspend = models.BooleanField(default=False)
    # What the step that landed it said.
    landed = models.TextField(blank=True)

    # When the engine is to look at it next, and how often it has been asked to.
    due_at = models.DateTimeField(null=True, blank=True, db_index=True)
    wakes = models.PositiveBigIntegerField(default=0)
    created_at = models.DateTimeField(auto_now_add=True)
    ended_at = models.DateTimeField(null=True, blank=True)

    objects = EnrollmentQuerySet.as_manager()

    class Meta:
        verbose_name = _("enrollment")
        ordering = ["-id"]
        constraints = [
            models.UniqueConstraint(fields=["task"], condition=Q(ended_at=None), name="one_workflow_per_task")
        ]

    def __str__(self) -> str:
        return f"{self.name} (#{self.task_id})"

    @cached_property
    def definition(self) -> Definition:
        return Definition.from_json(self.frozen)

    @property
    def state(self) -> str:
        is_held = self.status == self.Status.RUNNING and getattr(self, "is_budget_spent", False)
        return self.Status.PARKED if is_held else self.status

    @property
    def why(self) -> str:
        return self.reason if self.state == self.status else str(_("The task’s budget is spent."))

    @property
    def state_in_words(self) -> str:
        return str(self.Status(self.state).label)

    def latest_visits(self) -> list["Visit"]:
        """Return the latest visits, oldest first, with their runs."""
        runs = models.Prefetch("runs", Run.objects.defer("prompt", "changed_files").reverse())
        return list(self.visits.select_related("gate").prefetch_related(runs).reverse()[:VISITS_SHOWN])[::-1]

    def row(self) -> EnrollmentQuerySet:
        return Enrollment.objects.filter(pk=self.pk)


def is_enrolled(field: str = "task") -> Exists:
    """Match rows whose task is in a workflow, which deals with its failures and asks at its own gates."""
    return Exists(Enrollment.objects.active().filter(task=OuterRef(field)))


class VisitQuerySet(models.QuerySet["Visit"]):
    def live(self) -> Self:
        return self.filter(ended_at=None)


class Visit(models.Model):
    """An enrollment's stay at one step."""

    class Status(models.TextChoices):
        PENDING = "pending", _("Starting")
        RUNNING = "running", _("Running")
        WAITING = "waiting", _("Waiting for you")
        PARKED = "parked", _("Parked")
        DONE = "done", _("Finished")
        CANCELLED = "cancelled", _("Stopped")

    enrollment = models.ForeignKey(Enrollment, models.CASCADE, related_name="visits")
    name = models.CharField(max_length=50)
    # In a parallel branch: the visit that forked, and the branch's first step.
    parent = models.ForeignKey("self", models.CASCADE, null=True, blank=True, related_name="children")
    branch = models.CharField(max_length=50, blank=True)
    # None for the task's own.
    worktree = models.ForeignKey(Worktree, models.SET_NULL, null=True, blank=True, related_name="visits")

    status = models.CharField(max_length=10, choices=Status, default=Status.PENDING)
    # Every write is conditional on this, so the engine never overwrites what a person has just done.
    version = models.PositiveIntegerField(default=0)
    # When a person sent the task here, or let it go on.
    allowed_at = models.DateTimeField(null=True, blank=True)
    outcome = models.CharField(max_length=50, blank=True)
    output = models.TextField(blank=True)
    # The step that the outcome led to.
    target = models.CharField(max_length=50, blank=True)
    reason = models.TextField(blank=True)
    # What its kind of step remembers between two looks.
    state = models.JSONField(default=dict, blank=True)
    process = models.OneToOneField("Process", models.SET_NULL, null=True, blank=True, related_name="visit")
    gate = models.OneToOneField(Gate, models.SET_NULL, null=True, blank=True, related_name="visit")

    created_at = models.DateTimeField(auto_now_add=True)
    # The start of its latest try.
    began_at = models.DateTimeField(null=True, blank=True)
    ended_at = models.DateTimeField(null=True, blank=True)

    objects = VisitQuerySet.as_manager()

    class Meta:
        verbose_name = _("visit")
        ordering = ["id"]

    def __str__(self) -> str:
        return self.name

    @property
    def step(self) -> Step:
        return self.enrollment.definition.steps[self.name]

    @property
    def is_setback(self) -> bool:
        """Whether the visit ended in another outcome than its step's usual one."""
        return self.step.kind != CONDITION and self.outcome != next(iter(self.step.next))

    @property
    def landing_step(self) -> Step | None:
        """The step with `land` that this is, or that can follow this gate's approval with only conditions between."""
        steps = self.enrollment.definition.steps
        names = [self.step.next.get(APPROVE, "") if self.step.kind == GATE else self.name]
        for step in (steps[name] for name in names if name in steps):
            if (step.kind, step.text) == (TOOL, "land"):
                return step
            if step.kind == CONDITION and self.step.kind == GATE:
                names += [each for each in step.next.values() if each not in names]
        return None

    @property
    def is_landing(self) -> bool:
        return self.step.kind == TOOL and self.step.text == "land" and self.status == self.Status.RUNNING

    @property
    def plain_output(self) -> str:
        """The output for a person. A tool's is written for an agent, with fences around each log."""
        return re.sub(r"(?m)^`{3,}\w*$\n?", "", self.output) if self.step.kind == TOOL else self.output

    @property
    def excerpt(self) -> str:
        return self.plain_output.strip()[-1500:]

    def line(self) -> VisitQuerySet:
        """Return the visits of this one's branch, or of the main line."""
        return Visit.objects.filter(enrollment=self.enrollment_id, parent=self.parent_id, branch=self.branch)
