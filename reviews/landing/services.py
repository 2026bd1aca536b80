"""Queues a landing, a pull request or a revert. Asking for one is a person's approval."""

from django.db import transaction
from django.utils.translation import gettext as _

from agents.job_queue import dispatcher
from agents.runs.live.models import LiveAgent
from agents.runs.live.services import end_now
from agents.workflows.models import Enrollment
from agents.workflows.wake_ups import wake
from agents.worktrees import fetching
from agents.worktrees.bases import Base
from agents.worktrees.checkpoints.services import folder_lock, take_checkpoint
from agents.worktrees.commits import is_ancestor, tree_of
from agents.worktrees.models import Checkpoint, Worktree
from reviews.diffs.work import Work, require_worktrees
from reviews.landing import obstacles, remote_branch, turns, unlanded, worktree_sync
from reviews.landing.models import Landing, LandingPart
from reviews.landing.pull_request import PullRequestFields
from reviews.landing.scratch import approved_work
from reviews.options import LAND_METHOD, METHODS
from reviews.verification import submodules
from reviews.verification.integrity.services import review_of
from reviews.verification.models import Rules
from reviews.verification.services import plan
from tasks.lib import disk, provenance
from tasks.lib.branches import Branches
from tasks.lib.errors import Outdated, Refused, find, validate
from tasks.lib.locks import locked
from tasks.models import Repository, Task
from tasks.parsing.choices import one_of
from tasks.services.repositories import present_remote, require_in_place
from tasks.services.tasks import reopen, require_approvable, require_checks_met
from tasks.services.timeline import record


class NothingToLand(Refused):
    pass


def land(
    task: Task,
    message: str = "",
    method: str = "",
    worktree_id: int | None = None,
    expected: str = "",
    kind: str = Landing.Kind.LAND,
    accept: str = "",
    push: bool | None = None,
    request: PullRequestFields | None = None,
) -> Landing:
    """Queue a landing or a pull request of the work as it is now. A closed task with unlanded work is reopened.

    `expected` is the fingerprint of the work that was shown, and `accept` that of the test changes that are accepted.
    A landing is pushed if `push` says so, or else if all of its repositories do.
    """
    provenance.require_person(_("Only a person can land a task, or open its pull request."))
    method = chosen_method(method)
    with locked(f"landing-task-{task.pk}"), disk.naming():
        if under_way := _under_way(task, kind):
            return under_way
        task.refresh_from_db()
        # No workflow may, since its task can have been cancelled a moment ago.
        may_reopen = task.resolution and kind == Landing.Kind.LAND and provenance.is_person()
        reopens = bool(may_reopen and unlanded.has_unlanded_work(task))
        worktrees = require_worktrees(task, worktree_id)
        require_not_merged(worktrees)
        if kind == Landing.Kind.LAND:
            blockers = list(task.links_back.values_list("before", flat=True))  # `require_turn` looks at those.
            (require_checks_met if reopens else require_approvable)(task, task.checks.filter(command=""), blockers)
            plan(task, worktrees)
        for worktree in worktrees:
            end_now(LiveAgent.objects.in_folder(worktree.path).with_commands())
            worktree_sync.require_caught_up(worktree)
        works = [Work.of(each) for each in worktrees]
        turns.require_turn(task, works, is_pull_request=kind == Landing.Kind.PULL_REQUEST)
        if expected and expected != fingerprint(works):
            raise Outdated(_("The files have changed since that was shown. Look at the diff, then try again."))
        for work in works:  # Before “nothing to land”, which would hide it.
            submodules.require_all_seen(work)
        if kind == Landing.Kind.LAND and not worktree_id:
            obstacles.require_no_other_work(works)
        works = with_changes(works)
        landing = Landing(task=task, kind=kind, message=message.strip() or task.title, request=request or {})
        landing.pushes = kind == Landing.Kind.LAND and (pushes_by_default(works) if push is None else push)
        parts = [_part(work, method, landing) for work in works]
        if kind == Landing.Kind.LAND or accept:
            review_of(task, works).require_accepted(accept)
        with transaction.atomic():
            if reopens:
                reopen(task, _("Reopened it, to land its work"))
            return _enqueue(landing, parts)


def revert(landed: Landing, message: str = "") -> Landing:
    """Queue a commit that undoes a landing, and is pushed if that was. The task reopens with its work."""
    provenance.require_person(_("Only a person can revert a landing."))
    with locked(f"landing-task-{landed.task_id}"):
        if under_way := _under_way(find(Task, landed.task_id), Landing.Kind.REVERT):
            return under_way
        undone = LandingPart.objects.filter(landing__reverts=landed, is_landed=True).values("worktree")
        parts = list(landed.parts.filter(is_landed=True).exclude(worktree__in=undone))
        if landed.kind != Landing.Kind.LAND or not parts:
            raise Refused(_("%(name)s has not landed, or has been reverted.") % {"name": landed})
        for part in parts:
            require_in_place(part.worktree.repository)
            _require_landable(part.present_base(), landed.pushes)
        subject = landed.message.partition("\n")[0]
        opening = message.strip() or f'Revert "{subject[:500]}"'
        lines = "\n".join(f"This reverts commit {part.result}." for part in parts)
        landing = Landing(task=landed.task, kind=Landing.Kind.REVERT, reverts=landed, message=f"{opening}\n\n{lines}")
        landing.pushes = landed.pushes
        return _enqueue(
            landing, [LandingPart(worktree=part.worktree, branch=part.branch, method="squash") for part in parts]
        )


def last_landed(task: Task) -> Landing:
    if landing := task.landings.filter(kind=Landing.Kind.LAND, parts__is_landed=True).first():
        return landing
    raise Refused(_("Task %(id)s has not been landed.") % {"id": task.pk})


def fingerprint(works: list[Work]) -> str:
    return "-".join(work.tree for work in works)


def with_changes(works: list[Work]) -> list[Work]:
    if changed := [each for each in works if each.tree != tree_of(each.store, each.fork_point())]:
        return changed
    raise NothingToLand(_("There is nothing to land: the work is the same as its base."))


def pushes_by_default(works: list[Work]) -> bool:
    return Repository.finish_of(each.worktree.repository for each in works) == Repository.Finish.PUSH


def chosen_method(typed: str) -> str:
    return typed and one_of(list(METHODS), typed, _("Method"))


def method_for(worktree: Worktree) -> str:
    return Rules.of(worktree.repository).method or LAND_METHOD.get()


def _under_way(task: Task, kind: str) -> Landing | None:
    landing = task.landings.active().first()
    if landing and landing.kind != kind:
        raise Refused(_("%(name)s is under way; wait for it, or stop it.") % {"name": landing})
    return landing


def _part(work: Work, method: str, landing: Landing) -> LandingPart:
    worktree, base = work.worktree, Base.of(work.worktree)
    method, branch = method or method_for(worktree), base.branch
    obstacles.require_finished_work(work)
    if method != "squash" or landing.kind == Landing.Kind.PULL_REQUEST:
        obstacles.require_encrypted_history(work)
    if landing.kind == Landing.Kind.LAND:
        _require_landable(base, landing.pushes)
        _require_not_deleted(worktree, branch)
        obstacles.require_nothing_unshown(work, base, base.remote_tip if landing.pushes else base.newest)
    else:
        obstacles.require_identity(work.store)
        base = fetching.fetch(base)
        obstacles.require_nothing_unshown(work, base, base.remote_tip)
        _require_own_commits(work, base)
    with folder_lock(worktree.path):
        checkpoint = take_checkpoint(worktree.path, Checkpoint.Reason.BEFORE_LANDING, worktree.task_id, worktree.pk)
    if checkpoint.branch == branch:
        raise Refused(_("The worktree is on %(branch)s itself, so there is nothing to combine.") % {"branch": branch})
    if Work.saved_in(worktree, checkpoint.commit) != work:
        raise Outdated(_("The files are still changing; try again."))
    return LandingPart(worktree=worktree, checkpoint=checkpoint, branch=branch, method=method)


def _require_not_deleted(worktree: Worktree, branch: str) -> None:
    """Refuse a base branch that the user has deleted since the work began, which a landing would make again."""
    store = worktree.repository.path
    if branch == worktree.base != worktree.repository.default_branch and branch not in Branches(store).local:
        raise Refused(
            _("%(path)s has no branch “%(branch)s”; bring it back first.") % {"path": store, "branch": branch}
        )


def _require_own_commits(work: Work, base: Base) -> None:
    """Refuse a new pull request that would show squashed commits a second time."""
    worktree = work.worktree
    is_squashed = worktree.merged_up_to == work.fork_point() and not is_ancestor(
        work.store, worktree.merged_up_to, base.tip
    )
    if is_squashed and not worktree.landing_parts.filter(pull_request__state="OPEN").exists():
        cause = _(
            "Some of its commits are merged already, and a new pull request would show them again; "
            "update it from its base first."
        )
        raise Refused(cause)


def require_not_merged(worktrees: list[Worktree]) -> None:
    """Refuse work that is all in merged pull requests."""
    for worktree in worktrees:
        pushed = worktree.landing_parts.filter(pull_request__state="MERGED").select_related("checkpoint").last()
        if not pushed or approved_work(pushed).tree != Work.of(worktree).tree:
            return
    raise NothingToLand(_("This work is merged already, by its pull request."))


def _require_landable(base: Base, pushes: bool) -> None:
    obstacles.require_identity(store := base.repository.path)
    if pushes:
        present_remote(base.repository)
        remote_branch.require_remote(Base.named(base.repository, base.branch))
    elif base.newest:
        obstacles.require_free_branch(store, base.branch)


@transaction.atomic
def _enqueue(landing: Landing, parts: list[LandingPart]) -> Landing:
    validate(landing)
    landing.save()
    for part in parts:
        part.landing = landing
        part.save()
    messages: dict[str, str] = {
        Landing.Kind.LAND: _("Approved it for landing on %(branch)s")
        if provenance.current().actor == provenance.Actor.HUMAN
        else _("Its workflow sent it to land on %(branch)s"),
        Landing.Kind.REVERT: _("Asked to revert its landing on %(branch)s"),
        Landing.Kind.PULL_REQUEST: _("Asked for a pull request against %(branch)s"),
    }
    record(
        "landing_queued", messages[landing.kind] % {"branch": parts[0].branch}, landing.task_id, landing_id=landing.pk
    )
    wake(Enrollment.objects.filter(task__links_back__before=landing.task_id))  # Their landings may follow it now.
    dispatcher.dispatch()
    return landing
