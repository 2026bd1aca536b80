"""What stops a landing, found before anything is changed."""

import os
from pathlib import Path

from django.utils.translation import gettext as _

from agents.models import Run
from agents.worktrees import folders, snapshots
from agents.worktrees.commits import is_ancestor, merged, some_of, tree_of
from reviews import inner
from reviews.work import Work
from tasks.errors import Refused
from tasks.git import ask_git, git, resolve_commit
from tasks.services.repositories import require_in_place


class Conflicted(Refused):
    def __init__(self, branch: str, files: list[str]) -> None:
        super().__init__(_("It conflicts with %(branch)s in %(paths)s.") % {"branch": branch, "paths": some_of(files)})
        self.files = files[:200]


def require_identity(store: str) -> None:
    for role in ("AUTHOR", "COMMITTER"):
        if not ask_git(store, "-c", "user.useConfigOnly=true", "var", f"GIT_{role}_IDENT"):
            raise Refused(_("Git does not know who you are; set user.name and user.email with “git config --global”."))


def require_finished_work(work: Work) -> None:
    worktree = work.worktree
    require_in_place(worktree.repository)
    if Run.objects.active().chats().filter(session__checkout=worktree.path).exists():
        raise Refused(_("An agent is working in %(name)s; wait for it, or stop it.") % {"name": worktree})
    _require_no_operation(worktree.path)
    if unmerged := git(worktree.path, "diff", "--name-only", "--diff-filter=U", "-z").split("\0")[:-1]:
        raise Refused(
            _("%(name)s has conflicts in %(paths)s; resolve them first.")
            % {"name": worktree, "paths": some_of(unmerged)}
        )
    inner.require_all_seen(work)
    inner.require_obtainable(work)


def require_nothing_unshown(work: Work, ref: str) -> None:
    """The diff begins where the work left its base. Commits before that which `ref` lacks would go along unseen."""
    fork, tip = work.fork_point(), resolve_commit(work.store, ref)
    if not tip or not resolve_commit(work.store, fork) or is_ancestor(work.store, fork, tip):
        return
    if merged(work.store, tip, fork) != (tree_of(work.store, tip), []):  # Else they have landed there as a squash.
        facts = {"name": ref.split("/", 2)[2], "count": git(work.store, "rev-list", "--count", f"{tip}..{fork}")}
        cause = _(
            "The work is built on commits that %(name)s lacks (%(count)s), and that its diff does not show. "
            "Bring %(name)s up to date first."
        )
        raise Refused(cause % facts)


def require_no_other_work(works: list[Work]) -> None:
    """Closing the task would leave it behind."""
    task, landing = works[0].worktree.task, [each.worktree.pk for each in works]
    for other in task.worktrees.active().filter(is_side=False).exclude(pk__in=landing):
        if os.path.isdir(other.path) and (work := Work.of(other)).tree != tree_of(work.store, work.fork_point()):
            cause = _(
                "Its other worktree %(name)s has work too. Remove one, or name the one to land with --worktree-id."
            )
            raise Refused(cause % {"name": other})


def require_free_branch(store: str, branch: str) -> str:
    """Returns the folder in which it is checked out, if it is."""
    _require_no_operation(store)
    # While it is being rebased, git lists it as checked out nowhere.
    common = Path(git(store, "rev-parse", "--path-format=absolute", "--git-common-dir"))
    if any(
        each.read_bytes().strip() == os.fsencode(f"refs/heads/{branch}")
        for each in common.glob("worktrees/*/rebase-*/head-name")
    ):
        raise Refused(_("%(branch)s is being rebased; finish or abort that first.") % {"branch": branch})
    folder = folders.checked_out_at(store, branch)
    if folder := folder if os.path.isdir(folder) else "":
        _require_no_operation(folder)
    return folder


def require_no_overlap(folder: str, old: str, new: str) -> None:
    """The user's own edits in `folder` must be in other files than those that change from `old` to `new`."""
    changes = snapshots.changes_between(folder, old, new)
    staged = git(folder, "diff-index", "--cached", "--name-only", "--no-renames", "-z", old).split("\0")
    edited = {*snapshots.changes_between(folder, old, snapshots.working_tree(folder)), *staged}
    # An ignored file is in no diff, and git would write over it without a word.
    in_the_way = {path for path in snapshots.in_the_way(folder, changes) if not _goes_away(folder, path, changes)}
    if overlap := sorted(edited & changes.keys() | in_the_way):
        raise Refused(
            _("Your own edits in %(path)s overlap it (%(paths)s); commit or stash those first.")
            % {"path": folder, "paths": some_of(overlap)}
        )


def _goes_away(folder: str, path: str, changes: dict[str, str]) -> bool:
    if changes.get(path) == "D":
        return True
    inside = [each for each in Path(folder, path).rglob("*") if each.is_symlink() or not each.is_dir()]
    return Path(folder, path).is_dir() and all(changes.get(str(each.relative_to(folder))) == "D" for each in inside)


def _require_no_operation(folder: str) -> None:
    if operation := snapshots.operation_in(folder):
        raise Refused(
            _("%(path)s is in the middle of a %(operation)s; finish or abort that first.")
            % {"path": folder, "operation": operation}
        )
