"""Says how far released work has got, in a fixed number of queries."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import timedelta

from django.db.models import F, TextChoices
from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from agents.workflows.definition import AGENT
from agents.workflows.models import Enrollment, Visit
from reviews.landing.models import Landing
from reviews.landing.waiting import MOST
from reviews.morning.entries import open_blockers
from reviews.morning.models import Approval
from tasks.models import Status, Task

SHOWN_FOR = timedelta(hours=12)


class State(TextChoices):
    LANDING = "landing", gettext_lazy("Landing")
    WAITING = "waiting", gettext_lazy("Waiting")
    DONE = "done", gettext_lazy("Done")
    FAILED = "failed", gettext_lazy("Failed")


@dataclass
class Progress:
    task: Task
    state: str
    message: str
    landing_id: int | None
    blocker_ids: list[int]


def progress(task_ids: Collection[int] | None = None) -> list[Progress]:
    """Return the progress of these tasks, or of all that were released lately, in the order of their release."""
    released = Approval.objects.filter(task__deleted_at=None, released_at__isnull=False).order_by("-released_at")
    if task_ids is None:
        released = released.filter(released_at__gt=timezone.now() - SHOWN_FOR)
    errors = dict(
        (released if task_ids is None else released.filter(task__in=task_ids)).values_list("task", "error")[:MOST]
    )
    # Read in the order in which a landing writes, so that one which ends meanwhile is not taken for a failure.
    since = Landing.objects.filter(task__in=errors).exclude(ended_at__lt=F("task__approval__released_at"))
    landings = {each.task_id: each for each in since.exclude(kind=Landing.Kind.REVERT).order_by("pk")}
    live = Visit.objects.live().filter(enrollment__task__in=errors, parent=None).select_related("enrollment")
    visits = {each.enrollment.task_id: each for each in live.defer("output")}
    blockers, tasks = open_blockers(errors), Task.objects.defer("description").in_bulk(errors)
    found = []
    for pk in reversed([each for each in errors if each in tasks]):
        landing, waits_on = landings.get(pk), [each.pk for each in blockers.get(pk, [])]
        state, message = (
            (State.FAILED, errors[pk]) if errors[pk] else _read(tasks[pk], landing, visits.get(pk), waits_on)
        )
        found.append(Progress(tasks[pk], state, message, landing.pk if landing else None, waits_on))
    return found


def _read(task: Task, landing: Landing | None, visit: Visit | None, waits_on: list[int]) -> tuple[str, str]:
    if landing and landing.is_active:
        return State.LANDING, landing.progress or _("Waiting for its turn…")
    if landing and landing.status == Landing.Status.SUCCEEDED:
        if landing.kind == Landing.Kind.PULL_REQUEST:
            return State.DONE, _("It is in its pull request.")
        return State.DONE, _("Landed, and pushed.") if landing.pushes else _("Landed.")
    if task.resolution == Status.DONE:
        return State.DONE, _("Closed as done.")
    error = landing.error if landing else ""
    if not visit or task.resolution:
        return State.FAILED, error or _("It was stopped.")
    if visit.step.kind == AGENT and visit.status != Visit.Status.PARKED:
        return State.FAILED, f"{error} {_('It went back to its agent.')}".strip()
    if visit.status in (Visit.Status.PARKED, Visit.Status.WAITING):
        return State.FAILED, error or visit.reason or _("Its workflow asks you again.")
    if waits_on:
        return State.WAITING, _("It lands after %(tasks)s.") % {"tasks": ", ".join(f"#{pk}" for pk in waits_on)}
    if visit.enrollment.status == Enrollment.Status.BLOCKED and task.status == Status.BLOCKED:
        return State.WAITING, _("The task is on hold.")
    return State.LANDING, _("Waiting for its turn…")
