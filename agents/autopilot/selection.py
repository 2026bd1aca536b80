"""Finds the tasks that the autopilot may take, and those that it has at work."""

from collections.abc import Collection
from datetime import timedelta

from django.db.models import Exists, OuterRef, Q, QuerySet
from django.http import QueryDict
from django.utils import timezone
from django.utils.translation import gettext as _

from agents import signals
from agents.autopilot.models import Autopilot
from agents.plans.models import Plan
from agents.runs.holds import is_held_for
from agents.runs.models import Run
from agents.workflows.catalog import Catalog, every_catalog
from agents.workflows.models import Enrollment, EnrollmentQuerySet, Visit, is_enrolled
from tasks.filters import TaskFilters
from tasks.lib.provenance import Actor
from tasks.models import Event, Gate, Status, Task, TaskRepository

# Work that a usage limit holds back for longer than this is not waited up for.
NIGHT = timedelta(hours=8)


def matching(autopilot: Autopilot, plan_ids: Collection[int] = ()) -> QuerySet[Task]:
    """Return the open tasks of its filter and of its plans. `plan_ids` are those of a start that is not stored yet."""
    tasks = TaskFilters(QueryDict(autopilot.query), Task.objects.in_flight()).rows
    plans = autopilot.plans.values("pk") if autopilot.pk else plan_ids
    return tasks | Task.objects.in_flight().filter(pk__in=Plan.objects.filter(pk__in=plans).values("tasks"))


def claimable(autopilot: Autopilot, plan_ids: Collection[int] = ()) -> QuerySet[Task]:
    """Return the ready tasks whose repository has the workflow. An agent may propose work, but not start it."""
    links = TaskRepository.objects.filter(task=OuterRef("pk"))
    having = [each.repository_id for each in every_catalog() if autopilot.workflow in each.workflows]
    tasks = matching(autopilot, plan_ids)
    tasks = tasks.filter(_can_start(autopilot, tasks), ~is_enrolled("pk"), ~is_proposed(autopilot), Exists(links))
    if None not in having:
        tasks = tasks.alias(main=links.values("repository")[:1]).filter(main__in=having)
    return tasks.order_by("urgency", "due", "id")


def _can_start(autopilot: Autopilot, tasks: QuerySet[Task]) -> Q:
    """Match the tasks that are ready, and those that would be but for blockers that they can be stacked on."""
    can_start = Q(status=Status.OPEN)
    if autopilot.stack_depth > 1:
        is_untouched = Q(status=Status.BLOCKED, held=False, started_at=None, submitted_at=None, met_count=0)
        for _receiver, ids in signals.stackable_wanted.send(Autopilot, autopilot=autopilot, tasks=tasks):
            can_start |= is_untouched & Q(pk__in=ids)
    return can_start


def is_proposed(autopilot: Autopilot) -> Exists:
    """Match tasks that an agent made or changed since the start, and that no person has touched since."""
    seen = Event.objects.filter(task=OuterRef("task"), pk__gt=OuterRef("pk"), actor=Actor.HUMAN)
    edits = Q(type__in=("created", "updated"), created_at__gt=autopilot.started_at or timezone.now())
    return Exists(Event.objects.filter(edits, ~Exists(seen), task=OuterRef("pk"), actor=Actor.AGENT))


def parked_on_budget(autopilot: Autopilot) -> QuerySet[Visit]:
    parked = Visit.objects.live().filter(status=Visit.Status.PARKED, state__has_key="is_over_budget")
    return parked.filter(enrollment__autopilot=autopilot)


def has_more_to_take(autopilot: Autopilot) -> bool:
    return has_room(autopilot) and (parked_on_budget(autopilot).exists() or claimable(autopilot).exists())


def has_room(autopilot: Autopilot) -> bool:
    """Return whether another task may be claimed. Work that waits at a workflow's gate does not count."""
    return at_work().count() < autopilot.max


def at_work() -> EnrollmentQuerySet:
    """Return the enrollments of every start that are under way."""
    return Enrollment.objects.at_work().exclude(autopilot=None)


def is_moving() -> Q:
    """Match enrollments that wait neither for a person's answer nor for a limit that outlasts the night."""
    runs = Run.objects.active().filter(task=OuterRef("task"))
    return ~Q(Exists(runs.filter(Q(gates__state=Gate.State.OPEN) | is_held_for(NIGHT))))


def is_latest() -> Q:
    """Match each task's latest enrollment."""
    return ~Q(Exists(Enrollment.objects.filter(task=OuterRef("task"), pk__gt=OuterRef("pk"))))


def why_not_for(autopilot: Autopilot, plan: Plan) -> str:
    """Say why the autopilot could take no task of the plan, even if they matched. Return "" if it could."""
    links = TaskRepository.objects.filter(task__in=plan.tasks.all())
    if not (repository_ids := set(links.values_list("repository", flat=True))):
        return _("The plan’s tasks have no repository, so the autopilot cannot take them.")
    if not any(autopilot.workflow in Catalog(pk).workflows for pk in repository_ids):
        return _("The plan’s repository lacks the autopilot’s workflow, %(name)s.") % {"name": autopilot.workflow}
    return ""
