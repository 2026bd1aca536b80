from dataclasses import dataclass

from django.db import models
from django.urls import reverse
from django.utils.translation import gettext_lazy as _

from agents.job_queue.models import JobQuerySet
from agents.sandbox.choice import name_of
from reviews.verification.models import SteppedJob
from tasks.models import Gate, Repository


class Outcome(models.TextChoices):
    WAITING = "waiting", _("Waiting")
    PASSED = "passed", _("Passes")
    FAILED = "failed", _("Fails")
    CHANGES_FILES = "changes_files", _("Changes files")
    CANNOT_FAIL = "cannot_fail", _("Cannot fail")
    NOT_RUN = "not_run", _("Not run")


@dataclass
class Finding:
    """What became of one proposal, or of one of its alternatives."""

    kind: str
    value: str
    source: str
    outcome: str = Outcome.WAITING
    # For a check that passed: whether it failed once the source was broken. None if that was not tried.
    can_fail: bool | None = None
    is_switched_on: bool = False
    seconds: float | None = None
    process_id: int | None = None
    note: str = ""

    @property
    def outcome_label(self) -> str:
        return str(Outcome(self.outcome).label)


class PreparationQuerySet(JobQuerySet["Preparation"]):
    pass


class Preparation(SteppedJob):
    """One trial of a repository's setup and checks on its untouched base."""

    repository = models.ForeignKey(Repository, models.CASCADE, related_name="preparations")
    commit = models.CharField(max_length=64)
    sandbox = models.TextField(blank=True)
    # What the person accepted, and what was found of it.
    accepted = models.JSONField(default=list, blank=True)
    results = models.JSONField(default=list, blank=True)
    # A sentence on each part of the repository that was passed over.
    notes = models.JSONField(default=list, blank=True)
    # What it stored in the repository's settings, by kind. A setting that differs from this is the owner's.
    applied = models.JSONField(default=dict, blank=True)

    objects = PreparationQuerySet.as_manager()

    task_id = None

    class Meta(SteppedJob.Meta):
        verbose_name = _("preparation")

    def __str__(self) -> str:
        return _("Preparing %(name)s") % {"name": self.repository}

    def get_absolute_url(self) -> str:
        return reverse("preparation", args=[self.repository_id])

    @property
    def findings(self) -> list[Finding]:
        return [Finding(**each) for each in self.results]

    @property
    def open_gates(self) -> models.QuerySet[Gate]:
        return Gate.objects.open().filter(processes__step__preparation=self).distinct()

    @property
    def sandbox_name(self) -> str:
        return name_of(self.sandbox)

    @property
    def checks_on(self) -> int:
        """The number of checks that it switched on, with those that the owner had set."""
        return sum(each.kind == "check" and (each.is_switched_on or not each.source) for each in self.findings)
