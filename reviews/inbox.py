"""The inbox's entries for an open task's work, which also set its stage: to review, in conflict, or failed."""

from dataclasses import replace
from functools import reduce
from operator import or_
from typing import TypeVar

from django.db.models import Exists, F, Model, OuterRef, Q, QuerySet, Subquery
from django.db.models.lookups import Exact
from django.urls import reverse
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from agents.runs.inbox import FAILED_RUNS, QUESTIONS, last_turn
from agents.runs.models import Run
from agents.workflows.models import Enrollment, is_enrolled
from agents.worktrees.models import Checkpoint, Worktree
from items.inbox import FINISHED_ITEMS
from reviews.landing import summaries
from reviews.landing.models import Landing, WorkSummary, may_have_changes
from reviews.next_actions import actions_for, updating, way_on
from reviews.preparation.inbox import preparing
from reviews.pull_requests.models import Alert, TaskPullRequest, has_pull_request, is_with_reviewers
from reviews.verification.models import Procedure, Verification
from tasks import inbox
from tasks.inbox import Action, Entry, Kind
from tasks.models import Status, Task
from tasks.models.task import is_in_flight
from tasks.stages import LANDED_IF, SIGNS_OF_WORK, Activity, Stage

APPROVAL = inbox.KINDS["approval"]
M = TypeVar("M", bound=Model)


def _in_review() -> QuerySet[Task]:
    return APPROVAL.rows().filter(~is_enrolled("pk"), ~is_with_reviewers("pk")).annotate(way=way_on("pk"))


def _submission(task: Task) -> Entry:
    """Offer a review in place of Approve for work in a worktree, which approving would close without landing."""
    entry = inbox.submission(task)
    if actions := actions_for(task.pk, task.way):  # type: ignore[attr-defined]
        entry.url, entry.actions = f"{task.get_absolute_url()}?tab=diff", actions
    return entry


def _finished_work() -> QuerySet[Run]:
    """Return each task's last turn, where work waits in a worktree."""
    finished = Run.objects.filter(
        Exists(Run.objects.chats().filter(task=OuterRef("task"), changed_count__gt=0)),
        may_have_changes(),
        ~Exists(_since(Landing.objects.filter(status=Landing.Status.SUCCEEDED))),
        pk__in=Worktree.objects.active().annotate(last=last_turn()).values("last"),
        status=Run.Status.SUCCEEDED,
        visit=None,
        task__status=Status.IN_PROGRESS,
        task__deleted_at=None,
    )
    return (
        finished.filter(~is_enrolled(), ~is_with_reviewers())
        .annotate(way=way_on("task"))
        .select_related("task")
        .defer("prompt", "task__description")
    )


def _finished(run: Run) -> Entry:
    url = f"{reverse('task', args=[run.task_id])}?tab=diff"
    return Entry(run.task, _("Its agent has finished, and the changes wait for you."), _ways_on(run), url)


def _ways_on(run: Run) -> list[Action]:
    return actions_for(run.task_id or 0, run.way, f":{run.pk}")  # type: ignore[attr-defined]


def _is_passed_over() -> Q:
    """Match the runs after which somebody has gone on with the work, by verifying or landing it."""
    later = {"task": OuterRef("task"), "created_at__gt": OuterRef("ended_at")}
    return Exists(Verification.objects.filter(**later)) | Exists(Landing.objects.filter(**later))


def _unanswered() -> QuerySet[Run]:
    return QUESTIONS.rows().filter(~_is_passed_over(), ~is_enrolled()).annotate(way=way_on("task"))


def _question(run: Run) -> Entry:
    entry = QUESTIONS.describe(run)
    entry.actions += _ways_on(run)[: bool(run.changed_count)]
    return entry


def _conflicts() -> QuerySet[WorkSummary]:
    """Return the conflicts of work that has no workflow or pull request, since those tell of their own."""
    found = WorkSummary.objects.of_open_work().exclude(conflicts="")
    found = found.filter(~is_enrolled("worktree__task"), ~has_pull_request("worktree__task"))
    return found.select_related("worktree__task").defer("worktree__task__description")


def _conflict(summary: WorkSummary) -> Entry:
    task = summary.worktree.task
    reason = _("It conflicts with %(branch)s in %(paths)s.") % {"branch": summary.base, "paths": summary.conflicts}
    return Entry(task, reason, [updating(task.pk)], task.get_absolute_url())


def _behind() -> QuerySet[WorkSummary]:
    behind = WorkSummary.objects.of_open_work().filter(~is_enrolled("worktree__task"), behind__gt=0)
    return behind.filter(worktree__task__status__in=(Status.OPEN, Status.IN_PROGRESS))


def _since(rows: QuerySet[M]) -> QuerySet[M]:
    return rows.filter(task=OuterRef("task"), created_at__gt=OuterRef("created_at"))


def _is_superseded() -> Q:
    """Match the failures of work that has been changed, verified or landed since."""
    turns = Run.objects.chats().filter(
        task=OuterRef("task"), changed_count__gt=0, started_at__gt=OuterRef("created_at")
    )
    by_person = (Checkpoint.Reason.BEFORE_SYNC, Checkpoint.Reason.BEFORE_EDIT, Checkpoint.Reason.BEFORE_RESTORE)
    later = (
        Checkpoint.objects.filter(reason__in=by_person),
        Verification.objects.filter(worktree=None).exclude(status=Verification.Status.CANCELLED),
        Landing.objects.all(),
    )
    return reduce(or_, (Exists(_since(rows)) for rows in later), Q(Exists(turns)))


def _failed_landings() -> QuerySet[Landing]:
    later = Landing.objects.filter(task=OuterRef("task"), pk__gt=OuterRef("pk"))
    failed = Landing.objects.filter(
        Q(~_is_superseded(), task__resolution="") | Q(~Exists(later), kind=Landing.Kind.REVERT),
        ~is_enrolled(),
        status=Landing.Status.FAILED,
        task__deleted_at=None,
    )
    return failed.annotate(way=way_on("task")).select_related("task").prefetch_related("parts", "steps__process")


def _failed_verifications() -> QuerySet[Verification]:
    failed = Verification.objects.filter(
        is_in_flight("task"), ~_is_superseded(), ~is_enrolled(), status=Verification.Status.FAILED, worktree=None
    )
    unmet = failed.filter(task__met_count__lt=F("task__check_count"))
    return unmet.annotate(way=way_on("task")).select_related("task").prefetch_related("steps__process")


def _failure(job: Procedure) -> Entry:
    """Offer what would mend it. Where nothing here can, or the agent has tried, offer to try again."""
    name = job._meta.model_name
    url, ids = reverse(f"{name}_fix", args=[job.pk]), {f"{name}_id": job.pk}
    fix = Action(f"fix:{job.pk}", f"fix_{name}", _("Ask the agent to fix it"), url, ids=ids)
    actions = [fix] if job.is_fixable and not job.fix_id else []
    if repository_id := job.repository_to_prepare:
        actions.append(preparing(repository_id))
    if not actions and not job.task.resolution:
        actions = actions_for(job.task_id, job.way)[:1]  # type: ignore[attr-defined]
    return Entry(job.task, job.error, actions, job.get_absolute_url())


def _has_landed() -> Q:
    own = {"task": OuterRef("pk")}
    landings = Landing.objects.filter(**own, status=Landing.Status.SUCCEEDED).exclude(kind=Landing.Kind.PULL_REQUEST)
    is_merged = Exists(TaskPullRequest.objects.filter(**own, concluded_at__isnull=False))
    return Q(Exact(Subquery(landings.values("kind")[:1]), Landing.Kind.LAND.value)) | Q(is_merged)


SIGNS_OF_WORK.extend([Run, Worktree, Enrollment])
LANDED_IF.append(_has_landed)
Activity(Stage.LANDING, Landing.objects.active)
Activity(Stage.VERIFYING, Verification.objects.active)
Activity(Stage.WORKING, Enrollment.objects.at_work)
Activity(Stage.BEHIND, _behind, "worktree__task")
Kind(
    summaries.CONFLICT,
    gettext_lazy("Conflicts with the base"),
    24,
    _conflicts,
    _conflict,
    "worktree__task",
    Stage.CONFLICT,
)
replace(FAILED_RUNS, rows=lambda: FAILED_RUNS.rows().exclude(_is_passed_over(), kind=Run.Kind.CHAT))
replace(QUESTIONS, rows=_unanswered, describe=_question)
# A task whose own pull request was closed is listed for that, and is not done.
replace(FINISHED_ITEMS, rows=lambda: FINISHED_ITEMS.rows().exclude(pull_requests__alerts__kind=Alert.Kind.CLOSED))
replace(APPROVAL, rows=_in_review, describe=_submission)
Kind(
    "finished_work",
    gettext_lazy("Finished work"),
    21,
    _finished_work,
    _finished,
    "task",
    Stage.READY_TO_REVIEW,
    refresh=summaries.refresh_for_the_inbox,
)
Kind("failed_landing", gettext_lazy("Failed landings"), 25, _failed_landings, _failure, "task", Stage.FAILED)
Kind(
    "failed_verification",
    gettext_lazy("Failed checks"),
    26,
    _failed_verifications,
    _failure,
    "task",
    Stage.CHECKS_FAILING,
)
