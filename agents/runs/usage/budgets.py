"""A task's budget. Once its runs have cost that much, none goes on until a person allows more.

Tokens whose price nobody knows count at a set rate, which makes the budget a cap in tokens for them.
"""

from collections.abc import Collection
from decimal import ROUND_UP, Decimal

from django.db import transaction
from django.db.models import QuerySet, Sum
from django.utils.translation import gettext as _

from agents.harnesses.models import Assignment
from agents.options import TOKENS_PER_DOLLAR
from agents.runs.models import Run
from agents.runs.questions import ask
from tasks.lib import provenance
from tasks.lib.errors import validate
from tasks.models import Gate, Task
from tasks.services import gates
from tasks.services.timeline import record

CENT = Decimal("0.01")


def tasks_over_budget(task_ids: Collection[int | None]) -> set[int]:
    limited = Assignment.objects.filter(task__in=task_ids).exclude(budget=None)
    sums = limited.annotate(cost=Sum("task__runs__cost"), unpriced=Sum("task__runs__unpriced_tokens"))
    rows = sums.values_list("task_id", "budget", "cost", "unpriced")
    return {task_id for task_id, budget, cost, unpriced in rows if budget and _counted(cost, unpriced) >= budget}


def counted_against_budget(runs: QuerySet[Run]) -> Decimal:
    """Return how many dollars of a budget these runs have used."""
    return _counted(**runs.aggregate(cost=Sum("cost"), unpriced=Sum("unpriced_tokens")))


def budget_over(run: Run) -> Decimal | None:
    """Return the budget that holds the run: its task's, else that of the autopilot that started it."""
    budgets = Run.objects.filter(pk=run.pk).values_list(
        "task__assignment__budget", "visit__enrollment__autopilot__budget"
    )
    return next(filter(None, budgets.first() or ()), None)


def tokens_for(budget: Decimal) -> int:
    return int(budget * TOKENS_PER_DOLLAR.get())


def ask_for_more(run: Run) -> None:
    assignment = Assignment.objects.get(task__runs=run)
    if not Gate.objects.open().filter(task_id=assignment.task_id, kind=Gate.Kind.BUDGET).exists():
        title = _("The budget of $%(budget)s is spent. Allow $%(step)s more?")
        ask(
            run,
            Gate.Kind.BUDGET,
            title % {"budget": assignment.budget, "step": assignment.budget_step},
            {"reason": _spent_in_words(assignment)},
        )


@transaction.atomic
def set_budget(task: Task, budget: Decimal | None) -> None:
    provenance.require_person(_("Only a person can set a budget."))
    assignment = Assignment.objects.filter(task=task).first() or Assignment(task=task)
    if assignment.budget != budget:
        assignment.budget_step = budget
        _change(assignment, budget)
        gates.withdraw(task.gates.filter(kind=Gate.Kind.BUDGET), _("the budget was changed"))


@transaction.atomic
def set_budget_unless_set(task: Task, more: Decimal) -> None:
    """Give a task that has no budget one of `more` on top of what it has cost so far."""
    assignment = Assignment.objects.filter(task=task).first() or Assignment(task=task)
    if not assignment.budget:
        assignment.budget_step = more
        _change(assignment, _spent(assignment) + more)


def allow_more(gate: Gate) -> None:
    assignment = Assignment.objects.get(task__gates=gate)
    _change(assignment, _spent(assignment) + (assignment.budget_step or 0))


def _spent(assignment: Assignment) -> Decimal:
    return counted_against_budget(Run.objects.filter(task_id=assignment.task_id)).quantize(CENT, ROUND_UP)


def _counted(cost: Decimal | None, unpriced: int | None) -> Decimal:
    return round((cost or Decimal(0)) + (Decimal(unpriced) / TOKENS_PER_DOLLAR.get() if unpriced else 0), 6)


def _spent_in_words(assignment: Assignment) -> str:
    runs = Run.objects.filter(task_id=assignment.task_id)
    if unpriced := runs.aggregate(tokens=Sum("unpriced_tokens"))["tokens"]:
        words = _("This task’s runs count as $%(spent)s, with %(tokens)s unpriced tokens at %(rate)s a dollar.")
    elif runs.filter(is_cost_estimated=True).exists():
        words = _("This task’s runs have cost an estimated $%(spent)s.")
    else:
        words = _("This task’s runs have cost $%(spent)s.")
    return words % {"spent": _spent(assignment), "tokens": f"{unpriced or 0:,}", "rate": f"{TOKENS_PER_DOLLAR.get():,}"}


def _change(assignment: Assignment, budget: Decimal | None) -> None:
    changes = {"budget": {"from": assignment.budget, "to": budget}}
    assignment.budget = budget
    validate(assignment, exclude=["task", "budget_step"])
    assignment.save()
    message = _("Set the budget to $%(budget).2f") % {"budget": budget} if budget else _("Removed the budget")
    record("updated", message, assignment.task_id, changes=changes)
