"""Lists the work that waits to land, in the order in which it is likely to. The review and the train share it."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from django.db.models import Exists, OuterRef, Q
from django.utils import timezone

from agents.workflows.definition import APPROVE, GATE
from agents.workflows.models import Enrollment, Visit, is_enrolled
from agents.worktrees.models import Worktree, was_stacked
from reviews.landing.models import Landing, is_landing
from tasks.models import Dependency, Gate, Status, Task

MOST = 500
# An approval that has not led to a landing by then no longer holds up later ones.
PLACE_IS_KEPT = timedelta(minutes=1)


@dataclass(frozen=True)
class Waiting:
    task: Task
    since: datetime
    # The workflow's stay at the gate that asks. Work that was handed in without a workflow has none.
    visit: Visit | None = None


def waiting_for_approval() -> list[Waiting]:
    """Return the work that a person has yet to approve: the longest waiting first, but each after its blockers."""
    asking = Visit.objects.live().filter(
        Q(status=Visit.Status.WAITING) | Q(status=Visit.Status.PARKED, state__asks_to_land=True),
        gate__state=Gate.State.OPEN,
        parent=None,
    )
    found = [
        Waiting(visit.enrollment.task, visit.gate.created_at, visit)
        for visit in asking.select_related("gate", "enrollment__task")[:MOST]
        if visit.gate and visit.landing_step
    ]
    handed_in = Task.objects.filter(
        Exists(Worktree.objects.active().filter(task=OuterRef("pk"))),
        ~is_landing("pk"),
        ~is_enrolled("pk"),
        ~Exists(Landing.objects.filter(task=OuterRef("pk"), parts__pull_request__state="OPEN")),
        Q(status=Status.IN_REVIEW) | Q(was_stacked(), status=Status.BLOCKED, held=False, submitted_at__isnull=False),
    )
    found += [Waiting(task, task.submitted_at) for task in handed_in[:MOST] if task.submitted_at]
    return _in_order(found)


def expected_to_land() -> list[Waiting]:
    """Return all that may be queued next: what was just approved, what waits for that, and what waits for those."""
    held = Visit.objects.live().filter(enrollment__status=Enrollment.Status.BLOCKED, state__has_key="approved_at")
    behind = [Waiting(each.enrollment.task, each.created_at) for each in held.select_related("enrollment__task")[:MOST]]
    return [*about_to_land(), *_in_order([*waiting_for_approval(), *behind])]


def about_to_land() -> list[Waiting]:
    """Return the work that was just approved, and whose workflow has yet to queue its landing, in that order."""
    approved = Visit.objects.filter(
        ~Exists(Landing.objects.filter(task=OuterRef("enrollment__task"), created_at__gte=OuterRef("gate__closed_at"))),
        enrollment__status=Enrollment.Status.RUNNING,
        gate__state=Gate.State.APPROVED,
        gate__closed_at__gt=timezone.now() - PLACE_IS_KEPT,
    )
    return _in_order(
        [
            Waiting(visit.enrollment.task, visit.gate.closed_at, visit)
            for visit in approved.select_related("gate", "enrollment__task")[:MOST]
            if visit.gate and visit.gate.closed_at and _is_on_its_way(visit)
        ]
    )


def was_approved_after_another(task: Task) -> bool:
    """Return whether work in one of the task's repositories was approved earlier, and has yet to be queued."""
    line = [each.task for each in about_to_land()]
    earlier = line[: line.index(task)] if task in line else []
    return any(set(each.repository_ids) & set(task.repository_ids) for each in earlier)


def _is_on_its_way(visit: Visit) -> bool:
    if not (step := visit.landing_step) or (visit.step.kind == GATE and visit.outcome not in ("", APPROVE)):
        return False
    return visit.line().live().filter(name__in=(visit.name, step.name)).exists()


def blockers_first(task_ids: list[int]) -> list[int]:
    """Return the ids in the same order, except that each comes after those that it waits on."""
    left = {pk: set[int]() for pk in task_ids}
    for before, after in Dependency.objects.filter(before__in=left, after__in=left).values_list("before", "after"):
        left[after].add(before)
    ordered = []
    while left:
        free = (pk for pk, blockers in left.items() if left.keys().isdisjoint(blockers))
        ordered.append(next(free, next(iter(left))))
        del left[ordered[-1]]
    return ordered


def _in_order(found: list[Waiting]) -> list[Waiting]:
    by_id = {each.task.pk: each for each in sorted(found, key=lambda each: each.since)}
    return [by_id[pk] for pk in blockers_first(list(by_id))]
