from dataclasses import replace
from typing import Any

from django.db.models import Exists, OuterRef, QuerySet
from django.urls import reverse
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from agents.models import Worktree
from items.models import Association, GitHubAccount
from reviews.changes.recording import unrecorded_merges
from reviews.models import Landing
from tasks import inbox
from tasks.inbox import Action, Entry, Kind
from tasks.models import Task

APPROVAL = inbox.KINDS["approval"]


def _in_review() -> QuerySet[Task]:
    is_landing = Exists(Landing.objects.active().filter(task=OuterRef("pk")))
    return (
        APPROVAL.rows()
        .filter(~is_landing)
        .annotate(has_work=Exists(Worktree.objects.active().filter(task=OuterRef("pk"))))
    )


def _submission(task: Any) -> Entry:
    """Approving work in a worktree would close the task without landing it."""
    entry = inbox.submission(task)
    if task.has_work:
        entry.url = f"{task.get_absolute_url()}?tab=diff"
        entry.actions = [Action("review", "review_task", _("Review and land"), entry.url, None)]
    return entry


def _failed_landings() -> QuerySet[Landing]:
    later = Landing.objects.filter(task=OuterRef("task"), pk__gt=OuterRef("pk"))
    failed = Landing.objects.filter(~Exists(later), status=Landing.Status.FAILED, fix=None, task__deleted_at=None)
    return (
        (failed.filter(task__resolution="") | failed.filter(kind=Landing.Kind.REVERT))
        .select_related("task")
        .prefetch_related("legs", "steps__process")
    )


def _failure(landing: Landing) -> Entry:
    url, ids = reverse("landing_fix", args=[landing.pk]), {"landing_id": landing.pk}
    fix = Action(f"fix:{landing.pk}", "fix_landing", _("Ask the agent to fix it"), url, ids=ids)
    return Entry(landing.task, landing.error, [fix] if landing.is_fixable else [], landing.task.get_absolute_url())


def _recording(link: Association) -> Entry:
    url, ids = reverse("change_record", args=[link.task_id, link.item_id]), {"item_id": link.item_id}
    action = Action(f"record:{link.item_id}", "create_change", _("Record the change"), url, ids=ids)
    return Entry(
        link.task,
        _("%(name)s was merged, and has no change.") % {"name": link.item.external_id},
        [action],
        link.item.get_absolute_url(),
    )


replace(APPROVAL, rows=_in_review, describe=_submission)
Kind("failed_landing", gettext_lazy("Failed landings"), 25, _failed_landings, _failure)
Kind(
    "record_change_merged_pr",
    gettext_lazy("Merged pull requests"),
    110,
    lambda: unrecorded_merges().light().select_related("task"),
    _recording,
    varies_with=GitHubAccount.own_login,
)
