from django.core.validators import MaxLengthValidator, MaxValueValidator, MinValueValidator
from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from agents.worktrees.models import Worktree
from items.models import Item
from reviews.landing.models import Landing
from tasks.models import Repository, Task
from tasks.models.hideable import Hideable

METRICS = {"autonomy_rate": _("Autonomy rate"), "yield": _("Yield")}


class Change(Hideable):
    """A unit of finished or attempted work. The metrics are computed from these."""

    class Class(models.TextChoices):
        FEATURE = "feature", _("Feature")
        BUGFIX = "bugfix", _("Bug fix")
        REFACTOR = "refactor", _("Refactor")
        CHORE = "chore", _("Chore")
        DOCS = "docs", _("Docs")
        TEST = "test", _("Test")
        TRIVIAL = "trivial", _("Trivial")

    class Status(models.TextChoices):
        PROPOSED = "proposed", _("Proposed")
        VERIFIED = "verified", _("Verified")
        ACCEPTED = "accepted", _("Accepted")
        REJECTED = "rejected", _("Rejected")
        REVERTED = "reverted", _("Reverted")

    OPEN = (Status.PROPOSED, Status.VERIFIED)
    MOVES: dict[str, tuple[Status, ...]] = {
        Status.PROPOSED: (Status.VERIFIED, Status.ACCEPTED, Status.REJECTED),
        Status.VERIFIED: (Status.ACCEPTED, Status.REJECTED),
        Status.ACCEPTED: (Status.REVERTED,),
    }

    task = models.ForeignKey(Task, models.CASCADE, related_name="changes")
    title = models.CharField(max_length=300)
    change_class = models.CharField(max_length=10, choices=Class, default=Class.FEATURE)
    status = models.CharField(max_length=10, choices=Status, default=Status.PROPOSED, db_index=True)
    repository = models.ForeignKey(Repository, models.SET_NULL, null=True, blank=True, related_name="+")
    worktree = models.ForeignKey(Worktree, models.SET_NULL, null=True, blank=True, related_name="+")
    external_ref = models.CharField(max_length=2000, blank=True)
    notes = models.TextField(blank=True, validators=[MaxLengthValidator(20_000)])
    human_intervened = models.BooleanField(default=False)
    intervention_count = models.PositiveIntegerField(default=0)

    opened_at = models.DateTimeField(default=timezone.now)
    verified_at = models.DateTimeField(null=True, blank=True)
    accepted_at = models.DateTimeField(null=True, blank=True, db_index=True)
    closed_at = models.DateTimeField(null=True, blank=True)
    created_at = models.DateTimeField(auto_now_add=True)
    updated_at = models.DateTimeField(auto_now=True)

    landing = models.OneToOneField(Landing, models.SET_NULL, null=True, blank=True, related_name="change")
    pull_request = models.ForeignKey(Item, models.SET_NULL, null=True, blank=True, related_name="changes")
    # Each a `repository_id`, a `branch` and a `sha`. Reverting one of them reverts the change.
    commits = models.JSONField(default=list, blank=True)
    # Of the runs behind it, noted when it was accepted or rejected. A cost of None is unknown.
    harness = models.CharField(max_length=200, blank=True)
    model = models.CharField(max_length=200, blank=True)
    cost = models.DecimalField(max_digits=14, decimal_places=6, null=True, blank=True)

    class Meta:
        verbose_name = _("change")
        ordering = ["-id"]

    def __str__(self) -> str:
        return self.title

    @property
    def moves(self) -> tuple[Status, ...]:
        return self.MOVES.get(self.status, ())


class Intervention(Hideable):
    """Something that a person had to do for a change, such as a correction or a fix by hand."""

    class Kind(models.TextChoices):
        QUESTION = "question", _("Question")
        CORRECTION = "correction", _("Correction")
        MANUAL_FIX = "manual_fix", _("Manual fix")
        RERUN = "rerun", _("Rerun")
        APPROVAL = "approval", _("Approval")
        OTHER = "other", _("Other")

    change = models.ForeignKey(Change, models.CASCADE, related_name="interventions")
    kind = models.CharField(max_length=12, choices=Kind, default=Kind.OTHER)
    note = models.TextField(blank=True, validators=[MaxLengthValidator(20_000)])
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        verbose_name = _("intervention")
        ordering = ["created_at", "id"]

    def __str__(self) -> str:
        return self.note or self.get_kind_display()


class Baseline(models.Model):
    """The earlier value that a metric is compared with."""

    metric = models.CharField(max_length=20, choices=METRICS, primary_key=True)
    value = models.FloatField(validators=[MinValueValidator(0), MaxValueValidator(1)])
    window_days = models.PositiveIntegerField(default=30)
    observation_days = models.PositiveIntegerField(default=14)
    note = models.CharField(max_length=2000, blank=True)
    captured_at = models.DateTimeField(auto_now=True)

    class Meta:
        verbose_name = _("baseline")
        ordering = ["metric"]

    def __str__(self) -> str:
        return self.metric
