"""The inbox's entries for work to review or land, for failed checks and landings, and for pull requests."""

from dataclasses import replace

from django.db.models import Case, Exists, F, OuterRef, Q, QuerySet, Subquery, Value, When
from django.urls import reverse
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy, ngettext

from agents.runs.models import Run
from agents.workflows.models import Enrollment, is_enrolled
from agents.worktrees.inbox import LEFT_BEHIND
from agents.worktrees.models import Checkpoint, Worktree
from items.inbox import FINISHED_ITEMS
from items.models import Association, GitHubAccount
from reviews.changes.recorder import unrecorded_merges
from reviews.landing import unlanded
from reviews.landing.models import Landing, UnlandedWork, is_landing
from reviews.preparation.models import Preparation
from reviews.pull_requests.models import Alert, has_pull_request, is_with_reviewers
from reviews.review_queue import cards
from reviews.review_queue.models import PullRequest, Undecided
from reviews.review_queue.scan import INBOX_KIND, Policy
from reviews.verification.models import Procedure, Verification
from tasks import inbox
from tasks.inbox import Action, Entry, Kind
from tasks.models import Repository, Status, Task
from tasks.models.task import is_in_flight

APPROVAL = inbox.KINDS["approval"]


def _way_out(field: str) -> Case:
    """Say how a task's work leaves its worktree: by a push to its pull request, by a new one, or by landing."""
    own = Worktree.objects.active().filter(task=OuterRef(field), repository__finish=Repository.Finish.PULL_REQUEST)
    return Case(
        When(has_pull_request(field), then=Value("push")),
        When(Exists(own), then=Value("propose")),
        default=Value("land"),
    )


def _review_label(row: Task | Run) -> str:
    labels = {"push": _("Review and push"), "propose": _("Review and propose"), "land": _("Review and land")}
    return labels[row.way]  # type: ignore[union-attr]


def _in_review() -> QuerySet[Task]:
    return (
        APPROVAL.rows()
        .filter(~is_landing("pk"), ~is_enrolled("pk"), ~is_with_reviewers("pk"))
        .annotate(has_work=Exists(Worktree.objects.active().filter(task=OuterRef("pk"))), way=_way_out("pk"))
    )


def _submission(task: Task) -> Entry:
    """Offer a review in place of Approve for work in a worktree, which approving would close without landing."""
    entry = inbox.submission(task)
    if task.has_work:  # type: ignore[attr-defined]
        entry.url = f"{task.get_absolute_url()}?tab=diff"
        entry.actions = [Action("review", "review_task", _review_label(task), entry.url, None)]
    return entry


def _finished_work() -> QuerySet[Run]:
    """Return each task's last turn, where work waits in a worktree and no other entry tells of it."""
    turns = Run.objects.chats().filter(task=OuterRef("task"))
    last = Worktree.objects.active().annotate(last=Subquery(turns.order_by("-pk").values("pk")[:1])).values("last")
    since = {"task": OuterRef("task"), "created_at__gt": OuterRef("created_at")}
    unpassed = Verification.objects.filter(**since).exclude(status=Verification.Status.SUCCEEDED)
    finished = Run.objects.filter(
        Exists(turns.filter(changed_count__gt=0)),
        ~Exists(unpassed.filter(~Exists(Verification.objects.filter(task=OuterRef("task"), pk__gt=OuterRef("pk"))))),
        ~Exists(Landing.objects.filter(**since)),
        pk__in=last,
        status=Run.Status.SUCCEEDED,
        visit=None,
        task__status=Status.IN_PROGRESS,
        task__deleted_at=None,
    )
    return (
        finished.filter(~is_enrolled(), ~is_with_reviewers())
        .annotate(way=_way_out("task"))
        .select_related("task")
        .defer("prompt", "task__description")
    )


def _finished(run: Run) -> Entry:
    url = f"{reverse('task', args=[run.task_id])}?tab=diff"
    review = Action(f"review:{run.pk}", "review_task", _review_label(run), url, None)
    return Entry(run.task, _("Its agent has finished, and the changes wait for you."), [review], url)


def _unlanded_work() -> QuerySet[UnlandedWork]:
    stranded = UnlandedWork.objects.stranded().filter(~is_enrolled("worktree__task"))
    saved = Subquery(Checkpoint.objects.filter(worktree=OuterRef("worktree")).values("pk")[:1])
    return stranded.annotate(checkpoint_id=saved).select_related("worktree__task").defer("worktree__task__description")


def _unlanded(work: UnlandedWork) -> Entry:
    worktree, url = work.worktree, f"{work.worktree.task.get_absolute_url()}?tab=diff&scope=base"
    ids = {"worktree_id": worktree.pk}
    if worktree.removed_at:
        restore = reverse("worktree_restore", args=[worktree.pk])
        ids["checkpoint_id"] = work.checkpoint_id  # type: ignore[attr-defined]
        action = Action(f"restore:{worktree.pk}", "restore_checkpoint", _("Restore the worktree"), restore, ids=ids)
    elif work.error or worktree.is_side:  # No diff shows it.
        url = worktree.task.get_absolute_url()
        action = Action(f"open:{worktree.pk}", "open_task", _("See the worktree"), url, None, ids)
    else:
        action = Action(f"review:{worktree.pk}", "review_task", _("Review and land"), url, None, ids)
    return Entry(worktree.task, work.reason, [action], url)


def _failed_landings() -> QuerySet[Landing]:
    later = Landing.objects.filter(task=OuterRef("task"), pk__gt=OuterRef("pk"))
    failed = Landing.objects.filter(
        ~Exists(later), ~is_enrolled(), status=Landing.Status.FAILED, fix=None, task__deleted_at=None
    )
    return (
        (failed.filter(task__resolution="") | failed.filter(kind=Landing.Kind.REVERT))
        .select_related("task")
        .prefetch_related("parts", "steps__process")
    )


def _failed_verifications() -> QuerySet[Verification]:
    """Return the failed verifications that nothing has followed, and whose agent is no longer at work."""
    since = {"task": OuterRef("task"), "created_at__gt": OuterRef("created_at")}
    runs = Run.objects.chats().filter(Q(**since) | Q(task=OuterRef("task"), ended_at=None))
    is_followed = Exists(Verification.objects.filter(**since)) | Exists(Landing.objects.filter(**since)) | Exists(runs)
    failed = Verification.objects.filter(
        is_in_flight("task"), ~is_followed, ~is_enrolled(), status=Verification.Status.FAILED, worktree=None
    )
    unmet = failed.filter(task__met_count__lt=F("task__check_count"))
    return unmet.select_related("task").prefetch_related("steps__process")


def _failure(job: Procedure) -> Entry:
    name = job._meta.model_name
    url, ids = reverse(f"{name}_fix", args=[job.pk]), {f"{name}_id": job.pk}
    fix = Action(f"fix:{job.pk}", f"fix_{name}", _("Ask the agent to fix it"), url, ids=ids)
    actions = [fix] if job.is_fixable else []
    if repository_id := job.repository_to_prepare:
        actions.append(_preparing(repository_id))
    return Entry(job.task, job.error, actions, job.get_absolute_url())


def _preparing(repository_id: int) -> Action:
    url, ids = reverse("preparation", args=[repository_id]), {"repository_id": repository_id}
    return Action(f"prepare:{repository_id}", "prepare_repository", _("Prepare the repository"), url, None, ids)


def _failed_preparations() -> QuerySet[Preparation]:
    later = Preparation.objects.filter(repository=OuterRef("repository"), pk__gt=OuterRef("pk"))
    failed = Preparation.objects.filter(~Exists(later), status=Preparation.Status.FAILED, repository__removed_at=None)
    return failed.select_related("repository")


def _failed_preparation(job: Preparation) -> Entry:
    return Entry(None, job.error, [_preparing(job.repository_id)], job.get_absolute_url(), job.repository.name)


def _recording(link: Association) -> Entry:
    url, ids = reverse("change_record", args=[link.task_id, link.item_id]), {"item_id": link.item_id}
    action = Action(f"record:{link.item_id}", "create_change", _("Record the change"), url, ids=ids)
    return Entry(
        link.task,
        _("%(name)s was merged, and has no change.") % {"name": link.item.external_id},
        [action],
        link.item.get_absolute_url(),
    )


def _request(pull: PullRequest) -> Entry:
    url, ids = (
        reverse("pull_request", args=[pull.number], query={"repository": pull.repository}),
        {"repository": pull.repository, "number": pull.number},
    )
    reason = _("%(author)s asks for your review of %(name)s.") % {"author": pull.author, "name": pull}
    return Entry(None, reason, [Action(f"open:{pull}", "open_review", _("Review it"), url, None, ids)], url, pull.title)


def _undecided(feedback: Undecided) -> Entry:
    url = reverse("feedback", query={"pr": feedback.name})
    reason = ngettext(
        "%(count)s comment awaits your decision.", "%(count)s comments await your decision.", feedback.count
    )
    decide = Action(f"open:{feedback}", "open_feedback", _("Decide"), url, None, {"pr": feedback.name})
    return Entry(None, reason % {"count": feedback.count}, [decide], url, feedback.name)


def _finished_reviews() -> QuerySet[Enrollment]:
    """Return the finished reviews of open pull requests, whose task has had no later workflow or prompt."""
    done = Enrollment.objects.filter(name="review-pr", status=Enrollment.Status.DONE, item__isnull=False)
    later = Enrollment.objects.filter(task=OuterRef("task"), pk__gt=OuterRef("pk"))
    prompted = Run.objects.filter(task=OuterRef("task"), created_at__gt=OuterRef("ended_at"))
    waiting = done.filter(is_in_flight("task"), ~Exists(later), ~Exists(prompted), item__state="OPEN")
    heavy = ("frozen", "task__description", "item__content", "item__messages", "item__sync")
    return waiting.select_related("task", "item").defer(*heavy)


def _finished_review(enrollment: Enrollment) -> Entry:
    url = f"{enrollment.task.get_absolute_url()}?view=pr"
    read = Action(f"read:{enrollment.pk}", "read_review", _("Read the review"), url, None)
    name = enrollment.item.external_id if enrollment.item else ""
    return Entry(enrollment.task, _("An agent has reviewed %(name)s.") % {"name": name}, [read], url)


Kind("review_ready", gettext_lazy("Reviews to read"), 39, _finished_reviews, _finished_review)
Kind(
    INBOX_KIND,
    gettext_lazy("Review requests"),
    40,
    lambda: Policy.current().listed().filter(request_source=PullRequest.Request.REQUESTED).defer("sync"),
    _request,
    varies_with=Policy.current,
)
Kind(
    "undecided_feedback",
    gettext_lazy("Feedback on your pull requests"),
    41,
    Undecided.objects.all,
    _undecided,
    refresh=cards.mirror,
)
# A task whose own pull request was closed is listed for that, and is not done.
replace(FINISHED_ITEMS, rows=lambda: FINISHED_ITEMS.rows().exclude(pull_requests__alerts__kind=Alert.Kind.CLOSED))
replace(APPROVAL, rows=_in_review, describe=_submission)
replace(LEFT_BEHIND, rows=lambda: LEFT_BEHIND.rows().filter(unlanded_work=None))
Kind(
    "unlanded_work",
    gettext_lazy("Work that has not landed"),
    28,
    _unlanded_work,
    _unlanded,
    refresh=unlanded.look_at_some,
)
Kind("finished_work", gettext_lazy("Finished work"), 21, _finished_work, _finished)
Kind("failed_landing", gettext_lazy("Failed landings"), 25, _failed_landings, _failure)
Kind("failed_verification", gettext_lazy("Failed checks"), 26, _failed_verifications, _failure)
Kind("failed_preparation", gettext_lazy("Failed setups"), 27, _failed_preparations, _failed_preparation)
Kind(
    "record_change_merged_pr",
    gettext_lazy("Merged pull requests"),
    110,
    lambda: unrecorded_merges().light().select_related("task"),
    _recording,
    varies_with=GitHubAccount.own_login,
)
