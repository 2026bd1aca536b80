"""Computes the autonomy rate and the yield, with the counts behind them."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from decimal import Decimal
from typing import NamedTuple

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from reviews.changes.models import METRICS, Baseline, Change
from tasks.lib import provenance
from tasks.lib.errors import Invalid, NotFound, validate
from tasks.lib.json_types import JsonObject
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


@dataclass
class Rate:
    numerator: int
    denominator: int

    @property
    def value(self) -> float | None:
        return self.numerator / self.denominator if self.denominator else None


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

    def as_dict(self) -> JsonObject:
        settings = {name: getattr(self, name) for name in ("window_days", "observation_days", "tolerance")}
        figures = {
            "metrics": self.against_baselines(),
            "counts": self.counts(),
            "series": self.series(),
            "agents": self.by_agent(),
        }
        return {**settings, "generated_at": self.now, **figures}

    def rates(self, accepted: list[Outcome]) -> dict[str, Rate]:
        """Compute both rates. A change counts for the yield once it is reverted, or has stood for the window."""
        settled = self.now - timedelta(days=self.observation_days)
        observed = [each for each in accepted if each.status == Status.REVERTED or each.accepted_at <= settled]
        return {
            "autonomy_rate": Rate(sum(not each.human_intervened for each in accepted), len(accepted)),
            "yield": Rate(sum(each.status == Status.ACCEPTED for each in observed), len(observed)),
        }

    def against_baselines(self) -> list[dict[str, object]]:
        baselines, rows = dict(Baseline.objects.values_list("metric", "value")), []
        for metric, rate in self.rates(self.accepted).items():
            baseline = baselines.get(metric)
            # Rounded, so that a difference of exactly the tolerance is not over it.
            delta = None if rate.value is None or baseline is None else round(rate.value - baseline, 10)
            if delta is None:
                direction = "no-data" if rate.value is None else "no-baseline"
            else:
                direction = (
                    "improving" if delta > self.tolerance else "worsening" if delta < -self.tolerance else "flat"
                )
            facts = {"baseline": baseline, "delta": delta, "direction": direction, "unit": "ratio"}
            rows.append({"metric": metric, "label": METRICS[metric], **_plain(rate), **facts})
        return rows

    def counts(self) -> dict[str, int]:
        rates = self.rates(self.accepted)
        return {
            "accepted": len(self.accepted),
            "touchless": rates["autonomy_rate"].numerator,
            "reverted": rates["yield"].denominator - rates["yield"].numerator,
            "rejected": len(self.rejected),
            "pending_observation": len(self.accepted) - rates["yield"].denominator,
            "open": self.changes.filter(status__in=Change.OPEN).count(),
        }

    def series(self) -> list[dict[str, object]]:
        """Compute the rates for each of twelve periods up to now, which last a week or more."""
        length = timedelta(days=max(7, -(-self.window_days // PERIODS)))
        first = self.now - PERIODS * length
        periods: list[list[Outcome]] = [[] for _period in range(PERIODS)]
        for each in self._accepted_since(first):
            periods[min((each.accepted_at - first) // length, PERIODS - 1)].append(each)
        return [{"start": first + place * length, **self._plain_rates(rows)} for place, rows in enumerate(periods)]

    def by_agent(self) -> list[dict[str, object]]:
        """Compute the figures for each harness and model. Rejected changes add cost; unknown costs are left out."""
        groups: dict[tuple[str, str], list[Outcome]] = {}
        for each in [*self.accepted, *self.rejected]:
            groups.setdefault((each.harness, each.model), []).append(each)
        rows = []
        for (harness, model), changes in sorted(groups.items(), key=lambda group: -len(group[1])):
            accepted = [each for each in changes if each.status != Status.REJECTED]
            priced = sum(each.cost is not None for each in accepted)
            spent = sum((each.cost or Decimal() for each in changes), Decimal())
            counts = {"accepted": len(accepted), "rejected": len(changes) - len(accepted), "with_cost": priced}
            cost = {"cost_per_accepted": float(spent / priced) if priced else None}
            rows.append({"harness": harness, "model": model, **counts, **cost, **self._plain_rates(accepted)})
        return rows

    def _plain_rates(self, accepted: list[Outcome]) -> dict[str, object]:
        return {metric: _plain(rate) for metric, rate in self.rates(accepted).items()}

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


@transaction.atomic
def set_baseline(metric: str, value: float, **fields: object) -> Baseline:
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


def _plain(rate: Rate) -> dict[str, object]:
    return {"value": rate.value, "numerator": rate.numerator, "denominator": rate.denominator}
