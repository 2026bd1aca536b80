"""Decides whether a person has approved a workflow's landing, and asks for that if not."""

from datetime import datetime
from typing import NoReturn

from django.db import transaction
from django.utils.translation import gettext as _

from agents.runs.models import Run
from agents.workflows.definition import APPROVE, CONDITION, GATE
from agents.workflows.extensions.plugin_api import Call
from agents.workflows.models import Visit
from reviews.diffs.work import Work, require_worktrees
from reviews.verification import services as verifying
from reviews.verification.runner import is_needed
from tasks.models import Task


def approval_of(visit: Visit) -> datetime | None:
    """Return when a person approved: at a gate just before, by sending it here, or by answering this step."""
    if visit.state.get("asks_to_land") and visit.allowed_at:
        _remember(visit, asks_to_land=False, shows={}, approved_at=visit.allowed_at.isoformat())
    if "approved_at" in visit.state:
        return datetime.fromisoformat(visit.state["approved_at"])
    for earlier in visit.line().filter(pk__lt=visit.pk).select_related("gate").reverse():
        if earlier.step.kind == GATE and earlier.outcome == APPROVE and earlier.gate:
            return earlier.gate.closed_at
        if earlier.step.kind != CONDITION:
            break
    return None


def ask_for_approval(step: Call, visit: Visit, why: str, shows: dict[str, object] | None = None) -> NoReturn:
    """Park the step until a person approves the landing. `shows` goes into the gate's detail."""
    visit.allowed_at = None
    _remember(visit, asks_to_land=True, shows=shows or {})
    step.park(why)


def need_of_a_person(visit: Visit, task: Task, approved_at: datetime | None) -> str:
    """Say why the landing needs a person, or return nothing. An approval holds for the work as it was then."""
    if approved_at:
        since = Run.objects.writing().filter(task=task, ended_at__gt=approved_at, changed_count__gt=0)
        return _("An agent has changed the work since you approved it.") if since.exists() else ""
    if visit.enrollment.definition.is_shipped:
        return _("You have not approved it.")
    if task.plans.unpicked(task).exists():
        return _("It is one of several prototypes, and you have not picked it. Landing it cancels the others.")
    if not (planned := verifying.plan(task, require_worktrees(task))):
        return _("No check has a command, so it does not land by itself.")
    works = ((check, Work.of(worktree)) for check, worktree in planned)
    if not any(is_needed(check, work.store, work.fork_point(), work.tree) for check, work in works):
        return _("No check covers the paths that it changes, so it does not land by itself.")
    return ""


@transaction.atomic
def _remember(visit: Visit, **facts: object) -> None:
    visit.state |= facts
    Visit.objects.filter(pk=visit.pk, version=visit.version).update(state=visit.state, allowed_at=visit.allowed_at)
