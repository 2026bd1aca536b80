from typing import Self

from django.db import models
from django.urls import reverse
from django.utils.translation import gettext_lazy as _

from tasks.models.task import Task


class GateQuerySet(models.QuerySet["Gate"]):
    def open(self) -> Self:
        return self.filter(state=Gate.State.OPEN)


class Gate(models.Model):
    """A durable question for a person. Exactly one answer counts."""

    class Kind(models.TextChoices):
        PERMISSION = "permission", _("Permission")
        RETRY = "retry", _("Retry")
        BUDGET = "budget", _("Budget")
        VERIFY = "verify", _("Verification")
        WORKFLOW = "workflow", _("Workflow approval")
        PARKED = "parked", _("Parked work")
        QUESTION = "question", _("Question")
        ACCESS = "access", _("Sandbox access")
        UNSANDBOXED = "unsandboxed", _("No sandbox")

    class State(models.TextChoices):
        OPEN = "open", _("Open")
        APPROVED = "approved", _("Approved")
        REJECTED = "rejected", _("Rejected")
        WITHDRAWN = "withdrawn", _("Withdrawn")

    task = models.ForeignKey(Task, models.CASCADE, null=True, blank=True, related_name="gates")
    kind = models.CharField(max_length=20, choices=Kind)
    title = models.TextField()
    # What the person judges by: any of `reason`, `command`, `paths`, `input`, `diffs`, `plan` and `options`.
    # `remember` words the standing permission that an approval may also give. `unticked` has the `id` and `text`
    # of each check that an approval must tick.
    detail = models.JSONField(default=dict, blank=True)
    state = models.CharField(max_length=10, choices=State, default=State.OPEN, db_index=True)
    remember = models.BooleanField(default=False)
    # What the person wrote with their answer.
    note = models.TextField(blank=True)
    withdrawn_because = models.CharField(max_length=200, blank=True)
    created_at = models.DateTimeField(auto_now_add=True)
    closed_at = models.DateTimeField(null=True, blank=True)

    objects = GateQuerySet.as_manager()

    class Meta:
        verbose_name = _("gate")
        ordering = ["id"]

    def __str__(self) -> str:
        return self.title

    @property
    def is_of_sandbox(self) -> bool:
        return self.kind in (self.Kind.ACCESS, self.Kind.UNSANDBOXED)

    def get_absolute_url(self) -> str:
        if self.task_id:
            return reverse("task", args=[self.task_id])
        if "process_id" in self.detail:
            return reverse("process", args=[self.detail["process_id"]])
        return reverse("run", args=[self.detail["run_id"]]) if "run_id" in self.detail else reverse("inbox")
