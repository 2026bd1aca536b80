"""Moving the base branch to a checked result, and the checkouts with it."""

import contextlib
import subprocess

from django.utils.translation import gettext as _

from agents.models import Run
from agents.worktrees import snapshots
from agents.worktrees.checkpoints import folder_lock
from agents.worktrees.commits import is_ancestor, plain_commit, tree_of
from agents.worktrees.store import hand_over
from agents.worktrees.submodules import filling
from reviews.landing import obstacles
from reviews.models import Leg
from reviews.work import Work, tip_of
from tasks.errors import Refused
from tasks.git import TIME_LIMIT, ask_git, git, git_environment, resolve_commit
from tasks.git_errors import cause_in, known_failure
from tasks.locks import locked

# The branch moves first, in one step that holds only if it is where it was. Its files follow, or it goes back.
ADVANCE = """
ref=$1 old=$2 new=$3 is_checked_out=$4 expected=$5
git update-ref -m "agentic: land" "$ref" "$new" "$expected" || exit 1
[ -z "$is_checked_out" ] && exit 0
git update-index -q --refresh
git read-tree --no-recurse-submodules -m -u "$old" "$new" && exit 0
git -c core.hooksPath=/dev/null update-ref -m "agentic: undo a landing" "$ref" "$old" "$new"
exit 1
"""


def require_unmoved(leg: Leg, result: str) -> str:
    """Returns the folder that has the branch checked out, if one has."""
    folder = obstacles.require_free_branch(leg.store, leg.branch)
    if tip_of(leg.store, leg.branch) != leg.base:
        raise Refused(
            _("%(branch)s moved while the checks ran, so they no longer count; try again.") % {"branch": leg.branch}
        )
    if folder:
        obstacles.require_no_overlap(folder, leg.base, result)
    return folder


def advance(leg: Leg) -> None:
    """In a session of its own, so that it goes on to its end if the app is killed. It holds the lock until then."""
    with locked(_lock_of(leg)) as lock:
        folder = require_unmoved(leg, leg.result)
        ref = f"refs/heads/{leg.branch}"
        expected = leg.base if resolve_commit(leg.store, ref) else ""  # Else only a remote has it so far.
        moved = subprocess.run(
            ["sh", "-c", ADVANCE, "advance", ref, leg.base, leg.result, folder, expected],
            cwd=folder or leg.store,
            env=git_environment(),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            pass_fds=[lock],
            start_new_session=True,
            timeout=TIME_LIMIT,
        )
        if folder and not moved.returncode:
            _move_submodules(folder, leg)
    if moved.returncode and not has_advanced(leg):
        cause = known_failure(moved.stderr) or cause_in(moved.stderr)
        raise Refused(
            _("%(branch)s could not be moved, and is as it was: %(cause)s") % {"branch": leg.branch, "cause": cause}
        )


def has_advanced(leg: Leg) -> bool:
    """After a crash. If the branch moved and its checkout did not, that is made up for."""
    with locked(_lock_of(leg)):
        tip = resolve_commit(leg.store, f"refs/heads/{leg.branch}")
        if not leg.result or not tip or not is_ancestor(leg.store, leg.result, tip):
            return False
        with contextlib.suppress(Refused):
            if tip == leg.result and (folder := obstacles.require_free_branch(leg.store, leg.branch)):
                _catch_up(folder, leg)
    return True


def follow(work: Work, commit: str, message: str) -> None:
    """Bring a task's worktree to `commit`, unless it has changed since `work`. Its branch only gains commits."""
    worktree, store = work.worktree, work.store
    with contextlib.suppress(Refused), folder_lock(worktree.path):
        worktree.refresh_from_db()
        is_busy = Run.objects.active().filter(session__checkout=worktree.path).exists()
        changes = snapshots.changes_between(store, work.tree, commit)
        if is_busy or Work.of(worktree) != work or snapshots.in_the_way(worktree.path, changes):
            return
        if not is_ancestor(store, work.head, commit):
            commit = plain_commit(store, tree_of(store, commit), message, work.head, commit)
        hand_over(store, work.tree)
        git(worktree.path, "read-tree", "--reset", work.tree)
        ask_git(worktree.path, "update-index", "-q", "--refresh")
        git(worktree.path, "read-tree", "-m", "-u", work.tree, commit)
        git(worktree.path, "update-ref", "-m", f"agentic: {message}", "HEAD", commit, work.head)
        filling.follow(worktree.path, work.tree, commit, [store])


def _catch_up(folder: str, leg: Leg) -> None:
    """Files that were written before the cut are taken as they are. One that the user has edited since stops it."""
    changed = snapshots.changes_between(folder, leg.base, leg.result)
    behind = snapshots.differing(folder, leg.result, changed)
    if written := [path for path in changed if path not in behind]:
        paths = ("--pathspec-from-file=-", "--pathspec-file-nul")
        git(folder, "--literal-pathspecs", "reset", "--quiet", leg.result, *paths, stdin=snapshots.joined(written))
    ask_git(folder, "update-index", "-q", "--refresh")
    git(folder, "read-tree", "-m", "-u", leg.base, leg.result)
    _move_submodules(folder, leg)


def _move_submodules(folder: str, leg: Leg) -> None:
    """Else the user's next `git commit -a` would move them back."""
    with contextlib.suppress(Refused):
        filling.follow(folder, leg.base, leg.result, [leg.worktree.path])


def _lock_of(leg: Leg) -> str:
    return f"advance-{leg.worktree.repository_id}"
