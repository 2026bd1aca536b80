"""The monitor's cards. The sessions of a workflow's steps on one task share a card."""

from collections import defaultdict
from dataclasses import dataclass, field
from decimal import Decimal

from django.db.models import Case, Exists, OuterRef, Q, QuerySet, Subquery, When

from agents.monitor.models import MonitoredSession, State
from agents.runs.models import Run

STEPS_SHOWN = 5


@dataclass
class Card:
    # The session that it shows and opens.
    session: MonitoredSession
    # All that it stands for, the latest first, if they are several.
    steps: list[MonitoredSession] = field(default_factory=list)

    @property
    def shown_steps(self) -> list[MonitoredSession]:
        return self.steps[:STEPS_SHOWN][::-1]

    @property
    def tokens(self) -> int:
        return sum(each.tokens or 0 for each in self.steps)

    @property
    def cost(self) -> Decimal:
        return sum((each.cost for each in self.steps if each.cost), Decimal())

    @property
    def is_cost_partial(self) -> bool:
        return any(each.cost is None for each in self.steps)


def one_for_each_card(sessions: QuerySet[MonitoredSession]) -> QuerySet[MonitoredSession]:
    """Keep, of a task's workflow sessions, the one that waits, else one that works, else the latest."""
    urgency = Case(When(state=State.WAITING, then=0), When(state=State.WORKING, then=1), default=2)
    steps = sessions.filter(_is_of_a_step(), session__task=OuterRef("session__task"))
    leader = steps.order_by(urgency, "-active_at", "-pk").values("pk")[:1]
    return sessions.filter(~_is_of_a_step() | Q(pk=Subquery(leader)))


def cards_of(leaders: list[MonitoredSession], sessions: QuerySet[MonitoredSession]) -> list[Card]:
    """Make a card of each leader, with the others of `sessions` that it stands for."""
    task_ids = [each.session.task_id for each in leaders if each.session]
    by_task = defaultdict[int | None, list[MonitoredSession]](list)
    for step in sessions.filter(_is_of_a_step(), session__task__in=task_ids).defer("tools", "plan"):
        by_task[step.session.task_id if step.session else None].append(step)
    steps_of = {step.pk: steps for steps in by_task.values() if len(steps) > 1 for step in steps}
    return [Card(each, steps_of.get(each.pk, [])) for each in leaders]


def _is_of_a_step() -> Exists:
    return Exists(Run.objects.filter(session=OuterRef("session"), visit__isnull=False))
