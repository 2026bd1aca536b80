"""Starts and stops the autopilot, and claims its tasks. All its state is in rows, so it survives a restart."""

from decimal import Decimal

from django.db import transaction
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.http import QueryDict
from django.utils import timezone
from django.utils.translation import gettext as _

from agents import signals
from agents.autopilot.models import Autopilot
from agents.harnesses.services import choose_policy
from agents.workflows import moves
from agents.workflows.catalog import Catalog, every_catalog
from agents.workflows.models import Enrollment, is_enrolled
from agents.workflows.services import definition_for, enroll, require_harnesses
from tasks.filters import TaskFilters
from tasks.lib import provenance
from tasks.lib.background import enqueue
from tasks.lib.errors import Refused, validate
from tasks.lib.provenance import Actor
from tasks.models import Event, Status, Task, TaskRepository
from tasks.services.tasks import claim_task
from tasks.services.timeline import record

FILTERS = ("tag", "priority", "person", "repository_id", "parent_id", "q")
CLAIMANT = "autopilot"
MOST_CLAIMS_A_TICK = 8


@transaction.atomic
def start(
    workflow: str,
    query: str = "",
    max: int = 2,
    budget: Decimal | None = None,
    harness_id: str | None = None,
    permissions: str = "",
) -> Autopilot:
    """Switch the autopilot on for the tasks that match `query`, a filter of the task list."""
    provenance.require_person(_("Only a person can start the autopilot."))
    if Autopilot.objects.on().exists():
        raise Refused(_("The autopilot is on already; stop it first."))
    autopilot = Autopilot(workflow=workflow.strip(), query=query, max=max, budget=budget, harness_id=harness_id or None)
    autopilot.permissions = choose_policy(permissions)
    matching(autopilot)
    having = [each for each in every_catalog() if autopilot.workflow in each.workflows]
    for catalog in having or [Catalog()]:
        require_harnesses(catalog.definition(workflow), harness_id)
    validate(autopilot)
    autopilot.save()
    enqueue(fill)
    record(
        "autopilot_started", _("Started the autopilot with %(name)s") % {"name": workflow}, autopilot_id=autopilot.pk
    )
    return autopilot


@transaction.atomic
def stop(now: bool = False) -> Autopilot:
    """Stop claiming tasks. Those under way go on to their ends, unless `now`."""
    provenance.require_person(_("Only a person can stop the autopilot."))
    autopilot = Autopilot.objects.first()
    at_work = list(Enrollment.objects.at_work().filter(autopilot=autopilot or 0)) if now else []
    if not autopilot or (autopilot.stopped_at and not at_work):
        raise Refused(_("The autopilot is not on."))
    _switch_off(autopilot, _("You stopped it."))
    for enrollment in at_work:
        moves.stop(enrollment, _("You stopped the autopilot."))
    return Autopilot.objects.get(pk=autopilot.pk)


def matching(autopilot: Autopilot) -> QuerySet[Task]:
    return TaskFilters(QueryDict(autopilot.query), Task.objects.in_flight()).rows


def claimable(autopilot: Autopilot) -> QuerySet[Task]:
    """Return the ready tasks whose repository has the workflow. An agent may propose work, but not start it."""
    links = TaskRepository.objects.filter(task=OuterRef("pk"))
    having = [each.repository_id for each in every_catalog() if autopilot.workflow in each.workflows]
    tasks = matching(autopilot)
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


def fill() -> None:
    """Claim ready tasks until the autopilot has as many as it may."""
    for _turn in range(MOST_CLAIMS_A_TICK):
        if not (autopilot := Autopilot.objects.on().first()):
            return
        try:
            if autopilot.is_spent:
                raise Refused(_("Its budget of $%(budget)s is spent.") % {"budget": autopilot.budget})
            if not any(autopilot.workflow in each.workflows for each in every_catalog()):
                raise Refused(_("Its workflow %(name)s is gone.") % {"name": autopilot.workflow})
            if not _has_room(autopilot) or not claimable(autopilot).exists():
                return
            with transaction.atomic():
                if Autopilot.objects.on().filter(pk=autopilot.pk).exists() and _has_room(autopilot):
                    if task := claimable(autopilot).first():  # Asked again, now that nothing can change.
                        _take(autopilot, _claim(task))
        except Refused as cause:
            _switch_off(autopilot, str(cause), by_itself=True)


def _claim(task: Task) -> Task:
    """Claim a ready task, or a blocked one that is to be stacked."""
    row = Task.objects.filter(pk=task.pk)
    if task.status != Status.BLOCKED:
        return claim_task(row, CLAIMANT)
    row.update(started_at=timezone.now(), claimed_by=CLAIMANT)
    record("claimed", _("Claimed it as %(name)s") % {"name": CLAIMANT}, task.pk)
    return task


def _take(autopilot: Autopilot, task: Task) -> None:
    """Enroll the task. A fault of this one task, such as a missing agent, parks it and stops no other."""
    try:
        enroll(task, autopilot.workflow, autopilot.harness_id, autopilot.permissions, autopilot)
    except Refused as cause:
        require_harnesses(definition_for(task, autopilot.workflow), autopilot.harness_id)
        enrollment = enroll(task, autopilot.workflow, None, autopilot.permissions, autopilot, is_checked=False)
        moves.park(enrollment.visits.get(), str(cause))


def _has_room(autopilot: Autopilot) -> bool:
    """Return whether another task may be claimed. Work that waits at a workflow's gate does not count."""
    return Enrollment.objects.at_work().exclude(autopilot=None).count() < autopilot.max


@transaction.atomic
def _switch_off(autopilot: Autopilot, because: str, by_itself: bool = False) -> None:
    facts = {"stopped_at": timezone.now(), "stopped_because": because, "stopped_itself": by_itself}
    if Autopilot.objects.on().filter(pk=autopilot.pk).update(**facts):
        record("autopilot_stopped", _("Stopped the autopilot. %(why)s") % {"why": because}, autopilot_id=autopilot.pk)
