"""Brings a task's worktree in line with its landings and reverts. Its branch loses only a stack's throwaway past."""

import contextlib

from django.db.models import Q, QuerySet
from django.utils.translation import gettext as _

from agents.runs.models import Run
from agents.worktrees.checkpoints import content
from agents.worktrees.checkpoints.services import folder_lock
from agents.worktrees.checkpoints.store import hand_over
from agents.worktrees.commits import is_ancestor, merged, plain_commit, some_of, tree_of
from agents.worktrees.models import Worktree
from agents.worktrees.services import require_usable
from agents.worktrees.submodules import checkout
from reviews.diffs.work import Work
from reviews.landing import obstacles
from reviews.landing.checkout_move import READ_TREE, CheckoutMove, move_lock
from reviews.landing.models import Landing, LandingPart
from reviews.landing.scratch import approved_work
from tasks.lib import disk
from tasks.lib.errors import Refused
from tasks.lib.git import ask_git, git, resolve_commit


def catch_up(worktree: Worktree) -> None:
    """Move a worktree on to its last landing, and give it back its reverted work. Raise `Refused` if that fails.

    While an agent works there or the disk is full, it stays due, and `periodic.py` tries again.
    """
    parts = list(_parts_of(worktree).filter(Q(is_worktree_behind=True) | Q(landing__kind=Landing.Kind.REVERT)))
    if not parts or Run.objects.active().filter(session__checkout=worktree.path).exists():
        return
    marked = LandingPart.objects.filter(pk__in=[each.pk for each in parts])
    with folder_lock(worktree.path), move_lock(worktree.repository_id):
        try:
            with disk.naming(worktree.path):
                worktree.refresh_from_db()
                require_usable(worktree)
                CheckoutMove(worktree.path).settle()
                for part in parts:
                    if part.landing.kind == Landing.Kind.LAND:
                        _follow_landing(worktree, part)
                    elif _hides_work(worktree, part):
                        marked.filter(pk=part.pk).update(is_worktree_behind=True)  # In case of a crash.
                        _give_work_back(worktree, part)
        except Refused as cause:
            if not isinstance(cause, disk.DiskFull):
                marked.update(is_worktree_behind=False)
            raise
        marked.update(is_worktree_behind=False)


def require_caught_up(worktree: Worktree) -> None:
    """Refuse a worktree that still lacks its reverted work, which a landing would leave out."""
    catch_up(worktree)
    if lacks_reverted_work(worktree):
        raise Refused(_("An agent is working in %(name)s; wait for it, or stop it.") % {"name": worktree})


def try_to_catch_up(worktree_id: int) -> None:
    """Call `catch_up`, and ignore a refusal. The next landing names what stands in the way."""
    with contextlib.suppress(Refused):
        catch_up(Worktree.objects.get(pk=worktree_id))


def lacks_reverted_work(worktree: Worktree) -> bool:
    return any(_hides_work(worktree, part) for part in _parts_of(worktree).filter(landing__kind=Landing.Kind.REVERT))


def _parts_of(worktree: Worktree) -> QuerySet[LandingPart]:
    """Return the landed parts of the worktree's branch, which include those of a removed worktree on it."""
    same_branch = Q(worktree__repository=worktree.repository_id, worktree__branch=worktree.branch)
    parts = LandingPart.objects.filter(same_branch, worktree__task=worktree.task_id, is_landed=True)
    return parts.select_related("landing__reverts", "worktree__repository", "checkpoint")


def _undone_by(revert: LandingPart) -> LandingPart:
    assert revert.landing.reverts
    return revert.landing.reverts.parts.get(worktree=revert.worktree)


def _hides_work(worktree: Worktree, revert: LandingPart) -> bool:
    """Return whether the worktree shares reverted commits with the base, which git leaves out of every diff."""
    head, part = resolve_commit(worktree.path, "HEAD"), _undone_by(revert)
    shared = head and ask_git(revert.store, "merge-base", head, part.result)
    if not shared or is_ancestor(revert.store, shared, part.base):
        return False
    return not is_ancestor(revert.store, revert.result, head)


def _follow_landing(worktree: Worktree, part: LandingPart) -> None:
    """Move the worktree to the landed commit, unless it has changed since it was approved."""
    work, commit, message = approved_work(part), part.result, f"Landed on {part.branch}"
    changes = content.changes_between(part.store, work.tree, commit)
    if Work.of(worktree) != work or commit == work.head or content.in_the_way(worktree.path, changes):
        return
    if not is_ancestor(part.store, work.head, commit) and not work.stack_base():
        commit = plain_commit(part.store, tree_of(part.store, commit), message, work.head, commit)
    hand_over(part.store, work.tree)
    _move(worktree, work.head, work.tree, commit, message, is_staged=False)


def _give_work_back(worktree: Worktree, revert: LandingPart) -> None:
    """Commit the reverted work again on top of the revert, beside whatever was done in the worktree since."""
    store, part, message = revert.store, _undone_by(revert), f"Reverted on {revert.branch}"
    _follow_landing(worktree, part)
    obstacles.require_no_operation(worktree.path)
    head = resolve_commit(worktree.path, "HEAD")
    commit = again = plain_commit(store, tree_of(store, revert.base), part.landing.message, revert.result)
    if not is_ancestor(store, head, again):
        tree, conflicts = merged(store, head, again)
        if conflicts:
            cause = _(
                "The reverted work cannot be given back, as %(path)s conflicts with %(branch)s in %(paths)s; "
                "run “git merge %(commit)s” there, and resolve that."
            )
            facts = {"path": worktree.path, "branch": revert.branch, "paths": some_of(conflicts)}
            raise Refused(cause % {**facts, "commit": again[:12]})
        commit = plain_commit(store, tree, message, head, again)
    obstacles.require_no_overlap(worktree.path, head, commit)
    _move(worktree, head, head, commit, message)


def _move(worktree: Worktree, head: str, old: str, commit: str, message: str, is_staged: bool = True) -> None:
    with CheckoutMove(worktree.path).to(commit, old, is_staged) as env:
        git(worktree.path, *READ_TREE, old, commit, env=env)
        git(worktree.path, "update-ref", "-m", f"agentic: {message}", "HEAD", commit, head)
    checkout.follow(worktree.path, old, commit, [worktree.repository.path])
