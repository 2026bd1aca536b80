"""Computes the autonomy rate and the yield, with the counts behind them."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from decimal import Decimal
from typing import Literal, NamedTuple, TypedDict, Unpack, get_args

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from reviews.changes.models import METRICS, Baseline, Change
from tasks.lib import provenance
from tasks.lib.errors import Invalid, NotFound, validate
from tasks.lib.translatable import StrOrPromise
from tasks.parsing.choices import one_of
from tasks.services.timeline import record

Status = Change.Status
PERIODS = 12


class Outcome(NamedTuple):
    """The fields of a change that the metrics read."""

    status: str
    accepted_at: datetime
    human_intervened: bool
    harness: str
    model: str
    cost: Decimal | None


class Rate(TypedDict):
    value: float | None
    numerator: int
    denominator: int


Metric = Literal["autonomy_rate", "yield"]
Rates = TypedDict("Rates", {"autonomy_rate": Rate, "yield": Rate})


class Comparison(Rate):
    """A metric's rate beside its baseline."""

    metric: Metric
    label: StrOrPromise
    baseline: float | None
    delta: float | None
    direction: str
    unit: str


class Period(Rates):
    start: datetime


class AgentFigures(Rates):
    harness: str
    model: str
    accepted: int
    rejected: int
    with_cost: int
    cost_per_accepted: float | None


@dataclass
class Metrics:
    changes: QuerySet[Change]
    window_days: int = 30
    observation_days: int = 14
    tolerance: float = 0.02

    def __post_init__(self) -> None:
        self.now = timezone.now()
        self.start = self.now - timedelta(days=self.window_days)
        self.accepted = self._accepted_since(self.start)
        self.rejected = self._outcomes(status=Status.REJECTED, closed_at__gte=self.start)

    def as_dict(self) -> dict[str, object]:
        return {
            **{name: getattr(self, name) for name in ("window_days", "observation_days", "tolerance")},
            "generated_at": self.now,
            "metrics": self.against_baselines(),
            "counts": self.counts(),
            "series": self.series(),
            "agents": self.by_agent(),
        }

    def rates(self, accepted: list[Outcome]) -> Rates:
        """Compute both rates. A change counts for the yield once it is reverted, or has stood for the window."""
        settled = self.now - timedelta(days=self.observation_days)
        observed = [each for each in accepted if each.status == Status.REVERTED or each.accepted_at <= settled]
        return {
            "autonomy_rate": _rate(sum(not each.human_intervened for each in accepted), len(accepted)),
            "yield": _rate(sum(each.status == Status.ACCEPTED for each in observed), len(observed)),
        }

    def against_baselines(self) -> list[Comparison]:
        baselines, rates = dict(Baseline.objects.values_list("metric", "value")), self.rates(self.accepted)
        names: tuple[Metric, ...] = get_args(Metric)
        return [self._compare(metric, rates[metric], baselines.get(metric)) for metric in names]

    def counts(self) -> dict[str, int]:
        rates = self.rates(self.accepted)
        return {
            "accepted": len(self.accepted),
            "touchless": rates["autonomy_rate"]["numerator"],
            "reverted": rates["yield"]["denominator"] - rates["yield"]["numerator"],
            "rejected": len(self.rejected),
            "pending_observation": len(self.accepted) - rates["yield"]["denominator"],
            "open": self.changes.filter(status__in=Change.OPEN).count(),
        }

    def series(self) -> list[Period]:
        """Compute the rates for each of twelve periods up to now, which last a week or more."""
        length = timedelta(days=max(7, -(-self.window_days // PERIODS)))
        first = self.now - PERIODS * length
        periods: list[list[Outcome]] = [[] for _period in range(PERIODS)]
        for each in self._accepted_since(first):
            periods[min((each.accepted_at - first) // length, PERIODS - 1)].append(each)
        return [{"start": first + place * length, **self.rates(rows)} for place, rows in enumerate(periods)]

    def by_agent(self) -> list[AgentFigures]:
        """Compute the figures for each harness and model. Rejected changes add cost; unknown costs are left out."""
        groups: dict[tuple[str, str], list[Outcome]] = {}
        for each in [*self.accepted, *self.rejected]:
            groups.setdefault((each.harness, each.model), []).append(each)
        by_size = sorted(groups.items(), key=lambda group: -len(group[1]))
        return [self._of_agent(harness, model, changes) for (harness, model), changes in by_size]

    def _of_agent(self, harness: str, model: str, changes: list[Outcome]) -> AgentFigures:
        accepted = [each for each in changes if each.status != Status.REJECTED]
        priced = sum(each.cost is not None for each in accepted)
        spent = sum((each.cost or Decimal() for each in changes), Decimal())
        return {
            "harness": harness,
            "model": model,
            "accepted": len(accepted),
            "rejected": len(changes) - len(accepted),
            "with_cost": priced,
            "cost_per_accepted": float(spent / priced) if priced else None,
            **self.rates(accepted),
        }

    def _compare(self, metric: Metric, rate: Rate, baseline: float | None) -> Comparison:
        # Rounded, so that a difference of exactly the tolerance is not over it.
        delta = None if rate["value"] is None or baseline is None else round(rate["value"] - baseline, 10)
        if delta is None:
            direction = "no-data" if rate["value"] is None else "no-baseline"
        else:
            direction = "improving" if delta > self.tolerance else "worsening" if delta < -self.tolerance else "flat"
        return Comparison(
            metric=metric,
            label=METRICS[metric],
            **rate,
            baseline=baseline,
            delta=delta,
            direction=direction,
            unit="ratio",
        )

    def _accepted_since(self, start: datetime) -> list[Outcome]:
        return self._outcomes(status__in=[Status.ACCEPTED, Status.REVERTED], accepted_at__gte=start)

    def _outcomes(self, **lookups: object) -> list[Outcome]:
        return [Outcome(*row) for row in self.changes.filter(**lookups).values_list(*Outcome._fields)]


def narrowed(task_id: int | None = None, status: str = "", change_class: str = "") -> QuerySet[Change]:
    """Filter the changes. Those of a deleted task count too, since what has landed stays landed."""
    filters = {
        "task_id": task_id,
        "status": status and one_of(Status.values, status, _("Status")),
        "change_class": change_class and one_of(Change.Class.values, change_class, _("Class")),
    }
    return Change.objects.filter(**{name: value for name, value in filters.items() if value})


class BaselineFields(TypedDict, total=False):
    window_days: int
    observation_days: int
    note: str


@transaction.atomic
def set_baseline(metric: str, value: float, **fields: Unpack[BaselineFields]) -> Baseline:
    if not 0 <= value <= 1:
        raise Invalid(_("A baseline is a share from 0 to 1."))
    baseline = Baseline.objects.filter(pk=_known(metric)).first() or Baseline(metric=metric)
    vars(baseline).update(value=value, **fields)
    validate(baseline)
    baseline.save()
    record("baseline_set", _("Set the baseline of %(name)s") % {"name": METRICS[metric]})
    return baseline


@transaction.atomic
def remove_baseline(metric: str) -> None:
    if Baseline.objects.filter(pk=_known(metric)).delete()[0]:
        record("baseline_removed", _("Removed the baseline of %(name)s") % {"name": METRICS[metric]})


def _known(metric: str) -> str:
    provenance.require_person(_("Only a person can change a baseline."))
    if metric not in METRICS:
        raise NotFound(_("There is no metric “%(name)s”; they are autonomy_rate and yield.") % {"name": metric})
    return metric


def _rate(numerator: int, denominator: int) -> Rate:
    return Rate(value=numerator / denominator if denominator else None, numerator=numerator, denominator=denominator)
