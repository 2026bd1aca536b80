"""Mends a pull request's failed CI and merges it unasked, where the repository says so. No comment starts either."""

from django.db import transaction
from django.utils.translation import gettext as _

from agents.runs.models import Run
from agents.worktrees.commits import tree_of
from items.errors import ServiceFailed, Throttled, Unanswered
from reviews.diffs.work import Work, worktrees_of
from reviews.landing.services import fingerprint
from reviews.pull_requests import feedback, services
from reviews.pull_requests.models import Alert, TaskPullRequest
from reviews.verification import services as verifying
from reviews.verification.integrity.services import review_of
from reviews.verification.models import Rules, Verification
from reviews.verification.staleness import expire_stale
from tasks.lib.errors import Refused
from tasks.services.done_rule import ChecksUnmet, unmet_checks
from tasks.services.timeline import record

FIX_MESSAGE = "Fix the failing CI"


def go_on(pull: TaskPullRequest) -> None:
    """Take the next step that needs no person. What stands in its way is noted on the alert, for the inbox."""
    if pull.task.resolution or _is_busy(pull):
        return
    if pull.fix:
        _push_fix(pull, pull.fix)
        return
    rules = Rules.of(pull.worktree.repository)
    for alert in pull.alerts.filter(obstacle=""):
        try:
            if alert.kind == Alert.Kind.FAILED_CI and rules.ci_fixes:
                _ask_for_fix(pull, rules.ci_fixes)
            elif alert.kind == Alert.Kind.READY and rules.auto_merge:
                _merge(pull)
        except (ServiceFailed, Throttled, Unanswered):
            return  # It is tried again at the next look.
        except Refused as cause:
            _note_obstacle(pull, alert.kind, str(cause))


def _is_busy(pull: TaskPullRequest) -> bool:
    task = pull.task
    return any(
        jobs.active().exists() for jobs in (task.runs.chats(), task.verifications, task.landings, task.enrollments)
    )


def _ask_for_fix(pull: TaskPullRequest, most: int) -> None:
    if pull.ci_fixes >= most:
        raise Refused(_("The agent has had its tries at this (%(count)s).") % {"count": pull.ci_fixes})
    _require_as_pushed(pull)

    def note(run: Run) -> None:
        pull.row().update(fix=run, ci_fixes=pull.ci_fixes + 1)

    feedback.fix_ci(pull.task, pull.item, note)


def _push_fix(pull: TaskPullRequest, fix: Run) -> None:
    """Verify the agent's fix, and then push it. A fix that cannot be pushed is left for a person."""
    try:
        if fix.status != Run.Status.SUCCEEDED or not fix.after or not fix.changed_count:
            raise Refused(_("The agent’s try did not mend it."))
        works = [Work.of(each) for each in worktrees_of(pull.task, pull.worktree_id)]
        if Work.saved_in(pull.worktree, fix.after.commit) not in works:
            raise Refused(_("The files have changed since the agent’s fix, so that was not pushed."))
        expire_stale(task := pull.task)
        if task.checks.exclude(command="").filter(met_at=None).exists():
            if Verification.objects.filter(task=task, created_at__gt=fix.ended_at).exists():
                raise Refused(_("The agent’s fix does not pass the task’s checks, so it was not pushed."))
            verifying.verify(task)
            return
        for other in pull.task.pull_requests.open().whole().exclude(pk=pull.pk):  # A push takes every repository along.
            _require_as_pushed(other)
        if services.Preview(task, pull.worktree_id).is_new:
            raise Refused(_("The task has work that is in no pull request yet, so nothing was pushed."))
        review_of(task, works).require_accepted()
        services.propose(task, FIX_MESSAGE, pull.worktree_id, fingerprint(works))
    except Refused as cause:
        _note_obstacle(pull, Alert.Kind.FAILED_CI, str(cause))
    with transaction.atomic():
        pull.row().update(fix=None)


def _merge(pull: TaskPullRequest) -> None:
    """Merge what was pushed from here, and has passed here and in CI. A stacked one waits to be retargeted."""
    worktree = pull.worktree
    below = worktree.repository.worktrees.filter(branch=pull.item.metadata["base"])
    if below.exists() or pull.item.metadata["ci"]["state"] != "passed":
        return
    _require_as_pushed(pull)
    expire_stale(pull.task)
    if unmet := unmet_checks(pull.task):
        raise ChecksUnmet(unmet)
    review_of(pull.task).require_accepted()
    services.merge(pull)


def _require_as_pushed(pull: TaskPullRequest) -> None:
    """Refuse unless the pull request and the worktree have the same files, so that nothing unseen goes along."""
    push = pull.last_push()
    if not push or push.result != pull.item.metadata["head_sha"]:
        raise Refused(_("It has commits that were not pushed from this task, so it is left to you."))
    if Work.of(pull.worktree).tree != tree_of(push.store, push.result):
        raise Refused(_("The worktree has changes that are not pushed, so it is left to you."))


@transaction.atomic
def _note_obstacle(pull: TaskPullRequest, kind: str, cause: str) -> None:
    pull.alerts.filter(kind=kind).update(obstacle=cause)
    message = _("Left %(name)s to you. %(cause)s") % {"name": pull, "cause": cause}
    record("pull_request_left", message, pull.task_id, item_id=pull.item_id)
