"""Moves the base branch to a checked result, and its checkout with it."""

import contextlib
import os
import shlex
import subprocess

from django.utils.translation import gettext as _

from agents.worktrees.commits import is_ancestor
from agents.worktrees.layout import checked_out_at, files_of
from agents.worktrees.submodules import checkout
from reviews.landing import obstacles
from reviews.landing.checkout_move import READ_TREE, CheckoutMove, move_lock
from reviews.landing.models import LandingPart
from tasks.lib.errors import Refused
from tasks.lib.git import TIME_LIMIT, git_environment, resolve_commit
from tasks.lib.git_errors import cause_in, known_failure

# One step, which holds only if the branch is where it was.
MOVE_BRANCH = 'git update-ref -m "agentic: land" "$1" "$2" "$3"'
MOVE_CHECKOUT = (
    f'GIT_INDEX_FILE=$5 git {shlex.join(READ_TREE)} "$4" "$2" && {MOVE_BRANCH} && mv -f "$5" "$6" && rm "$6.lock"'
)


def require_unmoved(part: LandingPart, result: str) -> str:
    """Refuse a branch that has moved or cannot move. Return the folder that has it checked out, if any."""
    folder = obstacles.require_free_branch(part.store, part.branch)
    if part.present_base().local_tip != part.local_base:
        raise Refused(
            _("%(branch)s moved while the checks ran, so they no longer count; try again.") % {"branch": part.branch}
        )
    if folder:
        obstacles.require_no_overlap(folder, part.local_base, result)
    return folder


def advance(part: LandingPart) -> None:
    """Move the branch and its checkout wholly to the result, or raise and leave both as they were."""
    with move_lock(part.worktree.repository_id) as lock:
        folder = require_unmoved(part, part.result)
        try:
            if folder:
                with (move := CheckoutMove(folder)).to(part.result, part.local_base):
                    _run(MOVE_CHECKOUT, part, folder, lock, part.local_base, str(move.next_index), str(move.index))
            else:
                _run(MOVE_BRANCH, part, part.store, lock)
        except Refused as cause:
            if not _is_on_branch(part):
                facts = {"branch": part.branch, "cause": cause}
                raise Refused(_("%(branch)s could not be moved, and is as it was: %(cause)s") % facts) from None
        if folder:
            _move_submodules(folder, part)


def has_advanced(part: LandingPart) -> bool:
    """Return whether the branch moved before a crash. A checkout that was cut off midway first follows its branch."""
    if not part.result:
        return False
    with move_lock(part.worktree.repository_id):
        folder = checked_out_at(part.store, part.branch)
        if has_files := os.path.isdir(folder) and files_of(folder):
            with contextlib.suppress(Refused):
                CheckoutMove(folder).settle()
        if has_files and resolve_commit(folder, "HEAD") == part.result:
            _move_submodules(folder, part)
        return _is_on_branch(part)


def _run(script: str, part: LandingPart, folder: str, lock: int, *arguments: str) -> None:
    """Run the move in a session of its own, which holds the lock and goes on to its end if the app is killed."""
    ref = f"refs/heads/{part.branch}"
    moved = subprocess.run(
        ["sh", "-c", script, "advance", ref, part.result, part.local_base, *arguments],
        cwd=folder,
        env=git_environment(),
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        pass_fds=[lock],
        start_new_session=True,
        timeout=TIME_LIMIT,
    )
    if moved.returncode:
        raise known_failure(moved.stderr, folder) or Refused(cause_in(moved.stderr))


def _is_on_branch(part: LandingPart) -> bool:
    return is_ancestor(part.store, part.result, f"refs/heads/{part.branch}")


def _move_submodules(folder: str, part: LandingPart) -> None:
    """Move the checkout's submodules along, or the user's next `git commit -a` would move them back."""
    with contextlib.suppress(Refused):
        checkout.follow(folder, part.local_base or part.base, part.result, [part.worktree.path])
