"""What runs used, added up. A run that did not say is counted as unknown, never as nothing."""

from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from typing import Any

from django.db.models import Case, Count, F, Q, QuerySet, Sum, When
from django.db.models.functions import TruncDate
from django.utils import timezone

from agents.runs.models import Run

HAS_ENDED = ~Q(ended_at=None)
SUMS = {
    "runs": Count("pk"),
    **{f"total_{name}": Sum(name) for name in ("input_tokens", "cached_tokens", "output_tokens", "cost")},
    "runs_with_estimate": Count("pk", filter=Q(is_cost_estimated=True)),
    "runs_without_cost": Count(
        "pk", filter=HAS_ENDED & (Q(cost=None) | Q(is_usage_partial=True) | Q(unpriced_tokens__gt=0))
    ),
    "runs_without_tokens": Count("pk", filter=HAS_ENDED & (Q(input_tokens=None) | Q(is_usage_partial=True))),
}


@dataclass
class Usage:
    runs: int
    input_tokens: int | None
    cached_tokens: int | None
    output_tokens: int | None
    cost: Decimal | None
    runs_with_estimate: int
    # Runs that did not report all that they used, with which the sums are lower bounds.
    runs_without_cost: int
    runs_without_tokens: int
    # What it is grouped by, if it is.
    day: date | None = None
    task_id: int | None = None
    title: str | None = None
    # For runs with no task, their kind.
    run_kind: str | None = None

    @classmethod
    def from_row(cls, row: dict[str, Any]) -> "Usage":
        return cls(**{name.removeprefix("total_"): value for name, value in row.items()})

    @property
    def run_kind_in_words(self) -> str:
        return str(Run.Kind(self.run_kind).label) if self.run_kind else ""

    @property
    def tokens(self) -> int | None:
        return None if self.input_tokens is None else self.input_tokens + (self.output_tokens or 0)


def runs_of_last(days: int) -> QuerySet[Run]:
    first = timezone.localdate() - timedelta(days=days - 1)
    return Run.objects.filter(started_at__gte=datetime.combine(first, time.min, timezone.get_current_timezone()))


def total(runs: QuerySet[Run]) -> Usage:
    return Usage.from_row(runs.filter(was_prompted=True).aggregate(**SUMS))


def by_day(runs: QuerySet[Run]) -> list[Usage]:
    """Add up the runs by the local day on which each started, newest first."""
    rows = runs.filter(was_prompted=True).values(day=TruncDate("started_at")).annotate(**SUMS)
    return [Usage.from_row(row) for row in rows.order_by("-day")]


def by_task(runs: QuerySet[Run], limit: int) -> list[Usage]:
    """Add up the runs by task, the costliest first. Those with no task are added up by their kind."""
    names = {"title": F("task__title"), "run_kind": Case(When(task=None, then="kind"))}
    rows = runs.filter(was_prompted=True).values("task_id", **names).annotate(**SUMS)
    costliest = rows.order_by(F("total_cost").desc(nulls_last=True), F("total_input_tokens").desc(nulls_last=True))
    return [Usage.from_row(row) for row in costliest[:limit]]
