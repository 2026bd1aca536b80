from typing import Any

from django.core.validators import MaxLengthValidator
from django.db import models
from django.utils.translation import gettext_lazy as _

from agents.models import Checkpoint, Process, Run, Worktree
from agents.models.job import Job, JobQuerySet
from items.models import Item
from reviews.options import METHODS
from tasks.models import Check, Gate, Repository, Task


class Rules(models.Model):
    """What a repository asks of all work on it."""

    repository = models.OneToOneField(Repository, models.CASCADE, primary_key=True, related_name="rules")
    # A command a line.
    checks = models.TextField(blank=True, validators=[MaxLengthValidator(20_000)])
    method = models.CharField(max_length=10, choices=METHODS, blank=True)

    class Meta:
        verbose_name = verbose_name_plural = _("repository rules")

    def __str__(self) -> str:
        return str(self.repository)

    @classmethod
    def of(cls, repository: Repository) -> "Rules":
        return cls.objects.filter(repository=repository).first() or cls(repository=repository)

    @property
    def commands(self) -> list[str]:
        return list(
            dict.fromkeys(line.strip() for line in self.checks.splitlines() if line.strip()[:1] not in ("", "#"))
        )


class Procedure(Job):
    """A job that runs processes, one after another."""

    task = models.ForeignKey(Task, models.CASCADE, related_name="%(class)ss")
    progress = models.CharField(max_length=300, blank=True)
    # The run that was asked to mend its failure.
    fix = models.ForeignKey(Run, models.SET_NULL, null=True, blank=True, related_name="+")

    steps: Any

    class Meta:
        abstract = True
        ordering = ["-id"]

    def get_absolute_url(self) -> str:
        return f"{self.task.get_absolute_url()}?tab=checks"

    @property
    def latest_steps(self) -> list["Step"]:
        """Those of its last attempt, and of each check only the last run."""
        steps = [step for step in self.steps.all() if step.attempt == self.attempt]
        return list({step.criterion_id or -step.pk: step for step in steps}.values())

    @property
    def failed_steps(self) -> list["Step"]:
        return [step for step in self.latest_steps if step.process.status == Job.Status.FAILED]

    @property
    def is_fixable(self) -> bool:
        """The work is at fault, not the state of the repository."""
        return bool(self.failed_steps)


class VerificationQuerySet(JobQuerySet["Verification"]):
    pass


class Verification(Procedure):
    """A task's check commands, run in its worktrees."""

    # For a parallel branch: its worktree. Such a pass meets no check, as those are not the task's files.
    worktree = models.ForeignKey(Worktree, models.CASCADE, null=True, blank=True, related_name="+")
    # An agent's request waits at this.
    gate = models.OneToOneField(Gate, models.SET_NULL, null=True, blank=True, related_name="verification")

    objects = VerificationQuerySet.as_manager()

    executor = "reviews.verifying.job.execute"

    class Meta(Procedure.Meta):
        verbose_name = _("verification")

    def __str__(self) -> str:
        return _("Verification %(id)s") % {"id": self.pk}


class LandingQuerySet(JobQuerySet["Landing"]):
    pass


class Landing(Procedure):
    class Kind(models.TextChoices):
        LAND = "land", _("Landing")
        REVERT = "revert", _("Revert")
        PULL_REQUEST = "pull_request", _("Pull request")

    kind = models.CharField(max_length=20, choices=Kind, default=Kind.LAND)
    message = models.TextField(validators=[MaxLengthValidator(10_000)])
    reverts = models.ForeignKey("self", models.CASCADE, null=True, blank=True, related_name="reversals")

    objects = LandingQuerySet.as_manager()

    executor = "reviews.landing.job.execute"

    class Meta(Procedure.Meta):
        verbose_name = _("landing")

    def __str__(self) -> str:
        return f"{self.get_kind_display()} {self.pk}"

    @property
    def is_fixable(self) -> bool:
        return self.kind != self.Kind.REVERT and (super().is_fixable or any(leg.conflicts for leg in self.legs.all()))

    @property
    def where_landed(self) -> str:
        where = ", ".join(f"{leg.branch} {leg.result[:8]}" for leg in self.legs.filter(is_landed=True))
        return str(_("Landed on %(where)s.") % {"where": where})


class Leg(models.Model):
    """A landing's part in one repository."""

    landing = models.ForeignKey(Landing, models.CASCADE, related_name="legs")
    worktree = models.ForeignKey(Worktree, models.CASCADE, related_name="legs")
    # The work as it was approved.
    checkpoint = models.ForeignKey(Checkpoint, models.PROTECT, null=True, blank=True, related_name="+")
    branch = models.CharField(max_length=255)
    method = models.CharField(max_length=10, choices=METHODS)
    # The branch's tip before and after. `result` is stored once the checks have passed, before the branch is moved.
    base = models.CharField(max_length=64, blank=True)
    result = models.CharField(max_length=64, blank=True)
    is_landed = models.BooleanField(default=False)
    conflicts = models.JSONField(default=list, blank=True)
    pull_request = models.ForeignKey(Item, models.SET_NULL, null=True, blank=True, related_name="+")

    class Meta:
        verbose_name = _("part of a landing")
        verbose_name_plural = _("parts of landings")
        ordering = ["id"]

    def __str__(self) -> str:
        return f"{self.landing_id} → {self.branch}"

    @property
    def store(self) -> str:
        """The user's own checkout."""
        return self.worktree.repository.path


class Step(models.Model):
    """A process that a verification or a landing ran."""

    verification = models.ForeignKey(Verification, models.CASCADE, null=True, blank=True, related_name="steps")
    landing = models.ForeignKey(Landing, models.CASCADE, null=True, blank=True, related_name="steps")
    attempt = models.PositiveIntegerField()
    label = models.CharField(max_length=2000)
    process = models.OneToOneField(Process, models.CASCADE, related_name="step")
    # For a check's command: that check, and the git tree that it ran on.
    criterion = models.ForeignKey(Check, models.CASCADE, null=True, blank=True, related_name="steps")
    tree = models.CharField(max_length=64, blank=True)
    # What the files were afterwards, if it changed them.
    tree_after = models.CharField(max_length=64, blank=True)
    is_stale = models.BooleanField(default=False)

    class Meta:
        verbose_name = _("step")
        ordering = ["id"]

    def __str__(self) -> str:
        return self.label
