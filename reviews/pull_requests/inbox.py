"""The inbox's entries for the tasks' own pull requests."""

from functools import partial

from django.db.models import Exists, OuterRef, QuerySet, Subquery
from django.urls import reverse
from django.utils.translation import gettext as _

from agents.runs.models import Run
from agents.workflows.models import is_enrolled
from agents.worktrees.models import Checkpoint
from reviews.landing.models import Landing
from reviews.pull_requests.models import Alert, TaskPullRequest
from tasks.inbox import Action, Entry, Kind
from tasks.models.task import is_in_flight
from tasks.stages import Activity, Stage

RANKS_AND_STAGES = {
    Alert.Kind.READY: (19, Stage.READY_TO_MERGE),
    Alert.Kind.FAILED_CI: (22, Stage.PULL_REQUEST_RED),
    Alert.Kind.CONFLICT: (22, Stage.CONFLICT),
    Alert.Kind.FEEDBACK: (23, Stage.PULL_REQUEST_FEEDBACK),
    Alert.Kind.CLOSED: (29, Stage.FAILED),
}


def waiting(kind: str) -> QuerySet[Alert]:
    """Return a kind's alerts, but not while an agent or a push is at work, nor once a turn has answered them."""
    of_task, since = {"task": OuterRef("pull_request__task")}, {"created_at__gt": OuterRef("created_at")}
    turns = Run.objects.chats().filter(**of_task)
    alerts = Alert.objects.filter(
        is_in_flight("pull_request__task"),
        Exists(TaskPullRequest.objects.live().filter(pk=OuterRef("pull_request"), fix=None)),
        ~Exists(turns.active()),
        ~Exists(Landing.objects.active().filter(**of_task)),
        ~is_enrolled("pull_request__task"),
        kind=kind,
    )
    if kind in (Alert.Kind.FAILED_CI, Alert.Kind.CONFLICT):  # That turn's work is listed in its place.
        alerts = alerts.filter(~Exists(turns.filter(**since, changed_count__gt=0)))
    syncs = Checkpoint.objects.filter(**of_task, **since, reason=Checkpoint.Reason.BEFORE_SYNC)
    heavy = [f"pull_request__{name}" for name in ("task__description", "item__content", "item__messages", "item__sync")]
    return (
        alerts.annotate(is_synced=Exists(syncs))
        .select_related("pull_request__task", "pull_request__item")
        .defer(*heavy)
    )


def action_for(alert: Alert) -> Action:
    pull = alert.pull_request
    task, ids = [pull.task_id], {"item_id": pull.item_id}
    match alert.kind:
        case Alert.Kind.FAILED_CI:
            url = reverse("pull_request_fix", args=[pull.pk])
            return Action(f"fix:{pull.pk}", "fix_ci", _("Ask the agent to fix it"), url, ids=ids)
        case Alert.Kind.FEEDBACK:
            url = reverse("feedback_send", args=task)
            return Action(f"read:{pull.pk}", "read_feedback", _("Read the feedback"), url, None, ids)
        case Alert.Kind.CONFLICT if getattr(alert, "is_synced", False):
            url = reverse("task_pull_request", args=task)
            return Action(f"push:{pull.pk}", "push_pull_request", _("Push the update"), url, None, ids)
        case Alert.Kind.CONFLICT:
            return Action(f"sync:{pull.pk}", "sync_task", _("Update from base"), reverse("task_sync", args=task))
        case Alert.Kind.READY:
            url, commit = reverse("pull_request_merge", args=[pull.pk]), {"commit": alert.key}
            return Action(f"merge:{pull.pk}", "merge_pull_request", _("Merge"), url, commit, ids | commit)
    return Action(f"open:{pull.pk}", "open_item", _("See why"), pull.item.get_absolute_url(), None, ids)


def _with_feedback(kind: str) -> QuerySet[Alert]:
    feedback = Alert.objects.filter(pull_request=OuterRef("pull_request"), kind=Alert.Kind.FEEDBACK)
    return waiting(kind).annotate(feedback=Subquery(feedback.exclude(kind=kind).values("reason")))


def _entry(alert: Alert) -> Entry:
    """Tell of the reviewers' comments too, since a task has only one entry."""
    pull, actions = alert.pull_request, [action_for(alert)]
    if feedback := alert.feedback or "":  # type: ignore[attr-defined]
        actions.append(action_for(Alert(pull_request=pull, kind=Alert.Kind.FEEDBACK)))
    return Entry(pull.task, f"{alert} {feedback}".strip(), actions, pull.task.get_absolute_url())


for each, (rank, stage) in RANKS_AND_STAGES.items():
    Kind(each.value, each.label, rank, partial(_with_feedback, each.value), _entry, "pull_request__task", stage)
Activity(Stage.PULL_REQUEST_OPEN, lambda: TaskPullRequest.objects.open().filter(is_in_flight("task")))
Activity(Stage.WORKING, lambda: TaskPullRequest.objects.open().filter(is_in_flight("task"), fix__isnull=False))
