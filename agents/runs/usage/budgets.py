"""A task's budget. Once its runs have cost that much, none goes on until a person allows more."""

from collections.abc import Collection
from decimal import ROUND_UP, Decimal

from django.db import transaction
from django.db.models import Sum
from django.utils.translation import gettext as _

from agents.harnesses.models import Assignment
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
    rows = limited.annotate(spent=Sum("task__runs__cost")).values_list("task_id", "budget", "spent")
    return {task_id for task_id, budget, spent in rows if spent and budget and round(spent, 6) >= budget}


def ask_for_more(run: Run) -> None:
    assignment = Assignment.objects.get(task__runs=run)
    if not Gate.objects.open().filter(task_id=assignment.task_id, kind=Gate.Kind.BUDGET).exists():
        title = _("The budget of $%(budget)s is spent. Allow $%(step)s more?")
        reason = _("This task’s runs have cost $%(spent)s.") % {"spent": _spent(assignment)}
        ask(
            run,
            Gate.Kind.BUDGET,
            title % {"budget": assignment.budget, "step": assignment.budget_step},
            {"reason": reason},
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
    spent = Run.objects.filter(task_id=assignment.task_id).aggregate(spent=Sum("cost", default=0))["spent"]
    return round(Decimal(spent), 6).quantize(CENT, ROUND_UP)


def _change(assignment: Assignment, budget: Decimal | None) -> None:
    changes = {"budget": {"from": assignment.budget, "to": budget}}
    assignment.budget = budget
    validate(assignment, exclude=["task", "budget_step"])
    assignment.save()
    message = _("Set the budget to $%(budget).2f") % {"budget": budget} if budget else _("Removed the budget")
    record("updated", message, assignment.task_id, changes=changes)
