import os
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Self

from django.core.validators import MaxLengthValidator, MaxValueValidator
from django.db import models
from django.utils.translation import gettext_lazy as _

from agents.job_queue.models import Job, JobQuerySet
from agents.processes.models import Process
from agents.runs.models import Run
from agents.worktrees.models import Worktree
from reviews.options import METHODS
from tasks.lib import provenance
from tasks.models import Check, Gate, Repository, Task

if TYPE_CHECKING:
    from django.db.models.fields.related_descriptors import RelatedManager


@dataclass
class DefaultCheck:
    command: str
    paths: list[str] = field(default_factory=list)
    retries: int = 0


class Rules(models.Model):
    """A repository's default checks, its landing method, and what happens to its pull requests unasked."""

    repository = models.OneToOneField(Repository, models.CASCADE, primary_key=True, related_name="rules")
    # A command a line.
    checks = models.TextField(blank=True, validators=[MaxLengthValidator(20_000)])
    # The `paths` and `retries` of those commands that have any, by command.
    options = models.JSONField(default=dict, blank=True)
    method = models.CharField(max_length=10, choices=METHODS, blank=True)
    # How many landings are checked at the same time. 0 suits the machine's cores.
    width = models.PositiveSmallIntegerField(default=0, validators=[MaxValueValidator(64)])
    # How often the agent may mend a pull request's failed CI by itself, and whether a green, approved one is merged.
    ci_fixes = models.PositiveSmallIntegerField(default=0, validators=[MaxValueValidator(10)])
    auto_merge = models.BooleanField(default=False)

    class Meta:
        verbose_name = verbose_name_plural = _("repository rules")

    def __str__(self) -> str:
        return str(self.repository)

    @classmethod
    def of(cls, repository: Repository) -> "Rules":
        return cls.objects.filter(repository=repository).first() or cls(repository=repository)

    @property
    def train_width(self) -> int:
        return self.width or self.usual_width

    @property
    def usual_width(self) -> int:
        return min(max((os.cpu_count() or 0) // 2, 2), 8)

    @property
    def commands(self) -> list[str]:
        return list(
            dict.fromkeys(line.strip() for line in self.checks.splitlines() if line.strip()[:1] not in ("", "#"))
        )

    @property
    def default_checks(self) -> list[DefaultCheck]:
        return [DefaultCheck(command, **self.options.get(command, {})) for command in self.commands]


class Fault(models.TextChoices):
    """Why a step failed, when the work is not the cause."""

    SETUP = "setup"
    PROGRAM = "program"
    START = "start"
    BASE = "base"
    HOOK = "hook"
    SANDBOX = "sandbox"
    DISK = "disk"
    REMOTE = "remote"


class SteppedJob(Job):
    """A job that runs processes, one after another."""

    progress = models.CharField(max_length=300, blank=True)
    is_by_person = models.BooleanField(default=provenance.is_person)

    steps: "RelatedManager[Step]"
    task_id: int | None

    class Meta:
        abstract = True
        ordering = ["-id"]


class Procedure(SteppedJob):
    """A verification or a landing."""

    task = models.ForeignKey(Task, models.CASCADE, related_name="%(class)ss")
    # The run that was asked to mend its failure.
    fix = models.ForeignKey(Run, models.SET_NULL, null=True, blank=True, related_name="+")
    # A sentence on the work's changes to its tests or checks, if it has any.
    notice = models.TextField(blank=True)

    task_id: int

    class Meta(SteppedJob.Meta):
        abstract = True

    def get_absolute_url(self) -> str:
        return f"{self.task.get_absolute_url()}?tab=checks"

    @property
    def latest_steps(self) -> list["Step"]:
        """The steps of the last attempt on the work, with only the last run of each check."""
        steps = [step for step in self.steps.all() if step.attempt == self.attempt and not step.is_on_base]
        return list({step.criterion_id or -step.pk: step for step in steps}.values())

    @property
    def failed_steps(self) -> list["Step"]:
        return [step for step in self.latest_steps if step.has_failed]

    @property
    def fixable_steps(self) -> list["Step"]:
        return [step for step in self.failed_steps if not step.fault]

    @property
    def environment_failures(self) -> list["Step"]:
        return [step for step in self.failed_steps if step.fault]

    @property
    def fault(self) -> str:
        """Whose fault its failure is: the work's, the environment's, or neither's."""
        if self.status != Job.Status.FAILED:
            return ""
        return "work" if self.is_fixable else "environment" if self.environment_failures else ""

    @property
    def fails_on_base(self) -> bool:
        return any(step.fault == Fault.BASE for step in self.failed_steps)

    @property
    def repository_to_prepare(self) -> int | None:
        """The id of the repository whose setup would mend the failure, if there is one."""
        steps = (each for each in self.failed_steps if each.fault in (Fault.SETUP, Fault.PROGRAM, Fault.START))
        return next((each.process.worktree.repository_id for each in steps if each.process.worktree), None)

    @property
    def flaky_steps(self) -> list["Step"]:
        return [step for step in self.latest_steps if step.is_flaky]

    @property
    def is_fixable(self) -> bool:
        """Whether the work is at fault, and not the state of the repository."""
        return bool(self.fixable_steps)


class VerificationQuerySet(JobQuerySet["Verification"]):
    pass


class Verification(Procedure):
    """A task's check commands, run in its worktrees."""

    # For a parallel branch: its worktree. Such a pass meets no check, as those are not the task's files.
    worktree = models.ForeignKey(Worktree, models.CASCADE, null=True, blank=True, related_name="+")
    # An agent's request waits at this.
    gate = models.OneToOneField(Gate, models.SET_NULL, null=True, blank=True, related_name="verification")

    objects = VerificationQuerySet.as_manager()

    class Meta(Procedure.Meta):
        verbose_name = _("verification")

    def __str__(self) -> str:
        return _("Verification %(id)s") % {"id": self.pk}


class StepQuerySet(models.QuerySet["Step"]):
    def without_guesses(self) -> Self:
        """Leave out what ran ahead, on files that no landing has turned out to have."""
        return self.filter(models.Q(trial=None) | models.Q(landing__isnull=False))


class Step(models.Model):
    """A process that a verification, a landing, a trial or a preparation ran."""

    verification = models.ForeignKey(Verification, models.CASCADE, null=True, blank=True, related_name="steps")
    landing = models.ForeignKey("Landing", models.CASCADE, null=True, blank=True, related_name="steps")
    preparation = models.ForeignKey("Preparation", models.CASCADE, null=True, blank=True, related_name="steps")
    # A landing that uses a trial's result takes its steps too, and they then have both.
    trial = models.ForeignKey("Trial", models.CASCADE, null=True, blank=True, related_name="steps")
    attempt = models.PositiveIntegerField()
    label = models.CharField(max_length=2000)
    process = models.OneToOneField(Process, models.CASCADE, related_name="step")
    # For a check's command: that check, and the git tree that it ran on.
    criterion = models.ForeignKey(Check, models.CASCADE, null=True, blank=True, related_name="steps")
    tree = models.CharField(max_length=64, blank=True, db_index=True)
    # What the files were afterwards, if it changed them.
    tree_after = models.CharField(max_length=64, blank=True)
    is_stale = models.BooleanField(default=False)
    # How many runs of its check had just failed.
    retry = models.PositiveSmallIntegerField(default=0)
    # It ran on the base, to learn whose fault a failure is.
    is_on_base = models.BooleanField(default=False)
    fault = models.CharField(max_length=10, choices=Fault, blank=True)
    # How many tests passed, failed and were skipped, by its reports and by its output.
    counts = models.JSONField(default=dict, blank=True)
    # Why it is no pass although it exited with 0, and what a person would accept to overrule that.
    objection = models.TextField(blank=True)
    acceptable = models.JSONField(default=dict, blank=True)

    objects = StepQuerySet.as_manager()

    class Meta:
        verbose_name = _("step")
        ordering = ["id"]

    def __str__(self) -> str:
        return self.label

    @property
    def error(self) -> str:
        return self.process.error or self.objection

    @property
    def status(self) -> str:
        return Job.Status.FAILED if self.objection else self.process.status

    @property
    def has_failed(self) -> bool:
        """Whether the step failed. A landing's check also fails by changing a file of its commit."""
        return self.status == Job.Status.FAILED or bool((self.landing_id or self.trial_id) and self.tree_after)

    @property
    def is_flaky(self) -> bool:
        return bool(self.retry) and self.status == Job.Status.SUCCEEDED
