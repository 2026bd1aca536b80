from decimal import Decimal
from typing import Self
from urllib.parse import parse_qsl

from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models
from django.db.models import Exists, OuterRef, Q
from django.utils.translation import gettext_lazy as _

from agents.acp.policy import CHOOSABLE_POLICIES
from agents.harnesses.models import Harness
from agents.runs.models import Run
from agents.runs.usage.budgets import counted_against_budget

STACK_DEPTH = 5


class AutopilotQuerySet(models.QuerySet["Autopilot"]):
    def on(self) -> Self:
        return self.filter(stopped_at=None)


class Autopilot(models.Model):
    """The autopilot, from one start to its stop. It enrolls the ready tasks that match its filter."""

    workflow = models.CharField(max_length=50)
    # The task list's query string.
    query = models.TextField(blank=True)
    max = models.PositiveIntegerField(default=2, validators=[MinValueValidator(1), MaxValueValidator(256)])
    # In US dollars, for the runs of all its tasks together.
    budget = models.DecimalField(
        max_digits=10, decimal_places=2, null=True, blank=True, validators=[MinValueValidator(Decimal("0.01"))]
    )
    harness = models.ForeignKey(Harness, models.SET_NULL, null=True, blank=True)
    # The second agent, which takes over a step whose own agent has met a usage limit.
    fallback_harness = models.ForeignKey(Harness, models.SET_NULL, null=True, blank=True, related_name="+")
    permissions = models.CharField(max_length=10, choices=CHOOSABLE_POLICIES, blank=True)
    # The most tasks in one stack. With 1, a task starts only once its blockers have landed.
    stack_depth = models.PositiveSmallIntegerField(
        default=STACK_DEPTH, validators=[MinValueValidator(1), MaxValueValidator(50)]
    )
    # It also takes their tasks, whatever its filter says.
    plans = models.ManyToManyField("Plan", related_name="autopilots", blank=True)
    started_at = models.DateTimeField(auto_now_add=True)
    stopped_at = models.DateTimeField(null=True, blank=True)
    stopped_because = models.TextField(blank=True)
    stopped_itself = models.BooleanField(default=False)
    # It has been at work since its last summary was sent.
    owes_summary = models.BooleanField(default=False)

    objects = AutopilotQuerySet.as_manager()

    class Meta:
        verbose_name = _("autopilot")
        ordering = ["-id"]

    def __str__(self) -> str:
        return _("Autopilot %(id)s") % {"id": self.pk}

    @property
    def filter_in_words(self) -> str:
        return ", ".join(f"{name.removesuffix('_id')}: {value}" for name, value in parse_qsl(self.query))

    @property
    def runs(self) -> models.QuerySet[Run]:
        """The runs that its budget pays for. Those of a task that changed hands are split between the two starts."""
        replaced = Autopilot.objects.filter(pk__gt=self.pk, started_at__lte=OuterRef("created_at"))
        handed_on = Q(~Exists(replaced), visit__enrollment__autopilot__gt=self.pk)
        return Run.objects.filter(Q(visit__enrollment__autopilot=self) | handed_on, created_at__gte=self.started_at)

    @property
    def spent(self) -> Decimal:
        return counted_against_budget(self.runs)

    @property
    def is_spent(self) -> bool:
        return bool(self.budget and self.spent >= self.budget)
