"""Lists the work that waits, with what has been decided of it. It reads no git, and its queries are fixed."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field
from datetime import datetime

from django.db.models import Exists, OuterRef
from django.utils.translation import gettext as _

from agents.runs.models import Run
from agents.workflows.models import Visit
from reviews.landing.models import is_landing
from reviews.landing.waiting import waiting_for_approval
from reviews.morning.models import Approval
from reviews.pull_requests.models import is_with_reviewers
from tasks.lib.errors import Refused
from tasks.models import Check, Dependency, Task


@dataclass
class Blocker:
    task: Task
    is_approved: bool = False


@dataclass
class Entry:
    task: Task
    since: datetime
    visit: Visit | None
    # One that has not been released. It may no longer hold.
    approval: Approval | None = None
    is_reworked: bool = False
    unticked: list[Check] = field(default_factory=list)
    blockers: list[Blocker] = field(default_factory=list)

    @property
    def is_approved(self) -> bool:
        if not self.approval or self.approval.is_outdated or self.is_reworked:
            return False
        return all(each.pk in self.approval.ticks for each in self.unticked)

    @property
    def state(self) -> str:
        return "approved" if self.is_approved else "changed" if self.approval else "waiting"

    @property
    def unapproved_blockers(self) -> list[Task]:
        return [each.task for each in self.blockers if not each.is_approved]


def entries() -> list[Entry]:
    """Return the work that waits, in the order in which it lands."""
    found = {each.task.pk: Entry(each.task, each.since, each.visit) for each in waiting_for_approval()}
    later = Run.objects.writing().filter(
        task=OuterRef("task"), ended_at__gt=OuterRef("approved_at"), changed_count__gt=0
    )
    for approval in Approval.objects.filter(task__in=found, released_at=None).annotate(is_reworked=Exists(later)):
        found[approval.task_id].approval, found[approval.task_id].is_reworked = approval, approval.is_reworked
    for check in Check.objects.filter(task__in=found, command="", met_at=None):
        found[check.task_id].unticked.append(check)
    blockers = open_blockers(found)
    ids = {each.pk for tasks in blockers.values() for each in tasks} - found.keys()
    approved = _approved_earlier(ids) | {pk for pk, entry in found.items() if entry.is_approved}
    for pk, tasks in blockers.items():
        found[pk].blockers = [Blocker(each, each.pk in approved) for each in tasks]
    return list(found.values())


def entry_of(task: Task) -> Entry:
    if found := next((each for each in entries() if each.task == task), None):
        return found
    raise Refused(_("Task %(id)s does not wait for approval.") % {"id": task.pk})


def open_blockers(task_ids: Collection[int]) -> dict[int, list[Task]]:
    found = defaultdict(list)
    links = Dependency.objects.blocking().filter(after__in=task_ids)
    for link in links.select_related("before").defer("before__description"):
        found[link.after_id].append(link.before)
    return found


def _approved_earlier(task_ids: set[int]) -> set[int]:
    """Return those of the tasks whose approval has been given: they are landing, or about to, or with reviewers."""
    visits = Visit.objects.live().filter(enrollment__task__in=task_ids, parent=None).select_related("enrollment")
    moving = visits.filter(status__in=(Visit.Status.PENDING, Visit.Status.RUNNING))
    handed_over = Task.objects.filter(is_landing("pk") | is_with_reviewers("pk"), pk__in=task_ids)
    at_landing = {each.enrollment.task_id for each in moving if each.landing_step}
    return at_landing | set(handed_over.values_list("pk", flat=True))
