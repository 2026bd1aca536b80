"""Reads from the database which tasks are below which, and whose work can be built on. Nothing here calls git."""

from collections import defaultdict
from collections.abc import Collection
from graphlib import TopologicalSorter

from django.db.models import Exists, OuterRef, Q, QuerySet

from agents.plans.models import Plan
from agents.runs.models import Run
from agents.workflows.models import Enrollment, Visit, is_enrolled
from agents.worktrees.models import Worktree, was_stacked
from reviews.landing.models import is_landing
from reviews.pull_requests.models import TaskPullRequest
from tasks.models import Check, Dependency, Status, Task, TaskRepository

# In the state of a visit to `land`: the work waits until its blockers are queued, or until they have landed.
WAITS_UNTIL, QUEUED, LANDED = "waits_until", "queued", "landed"


class Below:
    """The open tasks that some tasks wait on, directly or through others."""

    def __init__(self, task_ids: Collection[int]) -> None:
        self.blockers: dict[int, list[int]] = {}
        new, blocking = set(task_ids), Dependency.objects.blocking()
        while new:
            self.blockers |= {pk: [] for pk in new}
            links = blocking.filter(after__in=new).order_by("before").values_list("after", "before")
            for after, before in links:
                self.blockers[after].append(before)
            new = {before for _after, before in links} - self.blockers.keys()
        # Blockers come before the tasks that wait on them.
        self.order = list(TopologicalSorter(self.blockers).static_order())
        self.depths: dict[int, int] = {}
        for pk in self.order:
            self.depths[pk] = 1 + max((self.depths[each] for each in self.blockers[pk]), default=0)

    def of(self, task_id: int) -> list[int]:
        """Return the ids of all that are below one task, the lowest first."""
        found, new = set[int](), set(self.blockers[task_id])
        while new:
            found |= new
            new = {each for pk in new for each in self.blockers[pk]} - found
        return sorted(found, key=lambda pk: (self.depths[pk], pk))


def above(task_ids: Collection[int]) -> set[int]:
    """Return the ids of the started, open tasks that wait on these, directly or through others."""
    links = Dependency.objects.filter(after__resolution="", after__deleted_at=None, after__started_at__isnull=False)
    found, new = set[int](), set(task_ids)
    while new := set(links.filter(before__in=new).values_list("after", flat=True)) - found:
        found |= new
    return found


def waiting_to_land(task_ids: Collection[int]) -> set[int]:
    """Return those of the tasks whose work has passed its checks, and waits for approval or for its pull request."""
    own = {"task": OuterRef("pk")}
    verified = Task.objects.filter(
        Exists(own_worktrees().filter(**own)),
        ~Exists(Check.objects.filter(**own, met_at=None).exclude(command="")),
        ~Exists(Run.objects.active().writing().filter(**own)),
        ~is_landing("pk"),
        pk__in=task_ids,
        resolution="",
        held=False,
    )
    competing = Plan.objects.filter(mode=Plan.Mode.PROTOTYPE, picked=None)
    verified = verified.exclude(plans__in=competing)
    is_proposed = Exists(TaskPullRequest.objects.open().filter(**own))
    is_handed_in = (Q(status=Status.IN_REVIEW) | Q(submitted_at__isnull=False)) & ~Q(pk__in=turned_down(task_ids))
    found = set(verified.filter(~is_enrolled("pk"), is_proposed | is_handed_in).values_list("pk", flat=True))
    visits = Visit.objects.live().filter(enrollment__task__in=verified, parent=None).select_related("enrollment")
    return found | {each.enrollment.task_id for each in visits.defer("output") if is_waiting_to_land(each)}


def is_waiting_to_land(visit: Visit) -> bool:
    """Return whether the visit asks for approval, or has that and waits for the tasks below."""
    waits = {
        Visit.Status.WAITING.value: True,
        Visit.Status.PARKED.value: visit.state.get("asks_to_land"),
        Visit.Status.PENDING.value: visit.state.get(WAITS_UNTIL),
    }
    return bool(waits.get(visit.status) and visit.landing_step)


def turned_down(task_ids: Collection[int]) -> QuerySet[Task]:
    """Return those of the open tasks whose workflow was stopped, or whose pull request was closed with no merge."""
    own = {"task": OuterRef("pk")}
    pulls = TaskPullRequest.objects.live().filter(**own)
    return Task.objects.alias(
        workflow=Enrollment.objects.filter(**own, item=None).values("status")[:1],
        pull=pulls.order_by("-pk").values("item__state")[:1],
    ).filter(
        Q(workflow=Enrollment.Status.STOPPED) | Q(~is_enrolled("pk"), pull="CLOSED"),
        ~Exists(TaskPullRequest.objects.open().filter(**own)),
        ~is_landing("pk"),
        pk__in=task_ids,
        resolution="",
    )


def stackable(tasks: QuerySet[Task], depth: int) -> QuerySet[Task]:
    """Return those of the blocked tasks that can start on the work below them, in a stack of at most `depth`."""
    has_no_work = ~Exists(own_worktrees().filter(task=OuterRef("before")))
    blocked = tasks.filter(open_blockers__gt=0, started_at=None)
    without_work = Dependency.objects.blocking().filter(has_no_work, after=OuterRef("pk"))
    ids = list(blocked.exclude(Exists(without_work)).values_list("pk", flat=True))
    if not ids:
        return Task.objects.none()
    below = Below(ids)
    waiting = waiting_to_land(below.order)
    linked, worked_in = defaultdict[int, set[int]](set), defaultdict[int, set[int]](set)
    for pk, repository_id in TaskRepository.objects.filter(task__in=ids).values_list("task", "repository"):
        linked[pk].add(repository_id)
    for pk, repository_id in own_worktrees().filter(task__in=waiting).values_list("task", "repository"):
        worked_in[pk].add(repository_id)
    return Task.objects.filter(
        pk__in=[
            pk
            for pk in ids
            if below.depths[pk] <= depth
            and all(each in waiting and worked_in[each] <= linked[pk] for each in below.of(pk))
        ]
    )


def stacked_on(task_ids: Collection[int]) -> dict[int, list[int]]:
    """Return, for each of the tasks that is stacked, the ids of the unlanded tasks that it stands directly on."""
    found = defaultdict[int, list[int]](list)
    links = Dependency.objects.blocking().filter(was_stacked("after"), after__in=task_ids, after__resolution="")
    for after, before in links.order_by("before").values_list("after", "before"):
        found[after].append(before)
    return dict(found)


def own_worktrees() -> QuerySet[Worktree]:
    return Worktree.objects.active().filter(is_side=False, is_untrusted=False)
