"""Chooses what a person does next with a task's work. The inbox, the task's header and the API share it."""

from dataclasses import dataclass, field

from django.db.models import Case, Exists, Expression, OuterRef, Q, Value, When
from django.db.models.functions import Concat
from django.urls import reverse
from django.utils.translation import gettext as _

from agents.worktrees.models import Worktree
from reviews.landing.models import may_have_changes
from reviews.pull_requests.models import has_pull_request
from tasks.inbox import Action, going_through_checks
from tasks.models import Check, Repository, Status, Task
from tasks.overview import Overview
from tasks.stages import Stage


@dataclass
class Position:
    """A task's stage, why it is there, and what a person can do about that. The first action is the next one."""

    stage: str
    reason: str = ""
    actions: list[Action] = field(default_factory=list)
    # The inbox's kind for it, if it waits for a person, and the row that this is about.
    kind: str = ""
    row: object = None

    def leads_with(self, kind: str) -> bool:
        return bool(self.actions) and self.actions[0].kind == kind


def position_of(task: Task, overview: Overview) -> Position:
    stage = overview.stages_of({task.pk: task.status})[task.pk]
    if cause := overview.cause_of(task):
        kind, entry = cause
        return Position(stage, entry.reason, entry.actions, kind.name, entry.row)
    if stage == Stage.BEHIND:
        return Position(stage, actions=[updating(task.pk)])
    is_idle = stage in (Status.OPEN, Status.IN_PROGRESS, Status.BLOCKED)
    return Position(stage, actions=_unprompted_actions(task) if is_idle and task.repository_ids else [])


def _unprompted_actions(task: Task) -> list[Action]:
    """Return what can be done with a task that waits for nobody."""
    is_blocked = task.status == Status.BLOCKED
    if task.enrollments.active().exists():
        return []
    if not task.worktrees.filter(is_untrusted=False).exists():
        url = reverse("worktree_create", args=[task.pk])
        return [] if is_blocked else [Action("worktree", "create_worktree", _("Create worktree"), url)]
    actions = actions_for(task.pk, Task.objects.values_list(way_on("pk"), flat=True).get(pk=task.pk))
    has_begun = task.worktrees.filter(summary__files__gt=0).exists() or task.runs.chats().exists()
    may_finish = has_begun and not is_blocked
    return [each for each in actions if may_finish or each.kind == "verify_task"]


def way_on(field: str) -> Expression:
    """Say in words of `actions_for` how a task's work goes on, or "" if it has none."""
    checks = Check.objects.filter(task=OuterRef(field), met_at=None)
    own = Worktree.objects.active().filter(task=OuterRef(field), is_side=False)
    ways = {
        "": ~may_have_changes(field),
        "tick": Q(Exists(checks.filter(command=""))),
        "push": Q(has_pull_request(field)),
        "propose": Q(Exists(own.filter(repository__finish=Repository.Finish.PULL_REQUEST))),
    }
    way = Case(*(When(condition, then=Value(name)) for name, condition in ways.items()), default=Value("land"))
    return Concat(Case(When(Exists(checks.exclude(command="")) & Exists(own), then=Value("verify "))), way)


def actions_for(task_id: int, way: str, suffix: str = "") -> list[Action]:
    """Return the actions for what `way_on` has said. None of them would be refused."""
    labels = {"push": _("Review and push"), "propose": _("Review and propose"), "land": _("Review and land")}
    diff = f"{reverse('task', args=[task_id])}?tab=diff"
    actions = {name: Action(f"review{suffix}", "review_task", label, diff, None) for name, label in labels.items()}
    actions |= {"verify": verifying(task_id), "tick": going_through_checks(task_id)}
    return [actions[each] for each in way.split()]


def verifying(task_id: int) -> Action:
    return Action("verify", "verify_task", _("Verify"), reverse("verify", args=[task_id]))


def updating(task_id: int) -> Action:
    return Action("sync", "sync_task", _("Update from base"), reverse("task_sync", args=[task_id]))
