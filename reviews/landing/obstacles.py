"""Finds what would stop a landing, before anything is changed."""

import contextlib
import os
import shutil
import tempfile
from pathlib import Path

from django.utils.translation import gettext as _

from agents.runs.models import Run
from agents.worktrees import git_crypt
from agents.worktrees.bases import Base
from agents.worktrees.checkpoints import content
from agents.worktrees.commits import is_ancestor, merged, some_of, tree_of
from agents.worktrees.layout import checked_out_at, files_of
from agents.worktrees.submodules.links import commits_in
from reviews.diffs.work import Work
from reviews.verification import submodules
from tasks.lib.errors import Refused
from tasks.lib.git import ask_git, git, resolve_commit, run_git
from tasks.lib.git_dirs import git_dir_of
from tasks.services.repositories import require_in_place


class Conflicted(Refused):
    def __init__(self, branch: str, files: list[str]) -> None:
        super().__init__(_("It conflicts with %(branch)s in %(paths)s.") % {"branch": branch, "paths": some_of(files)})
        self.branch, self.files = branch, files[:200]


def require_identity(store: str) -> None:
    for role in ("AUTHOR", "COMMITTER"):
        if not ask_git(store, "-c", "user.useConfigOnly=true", "var", f"GIT_{role}_IDENT"):
            raise Refused(_("Git does not know who you are; set user.name and user.email with “git config --global”."))


def require_finished_work(work: Work) -> None:
    worktree = work.worktree
    require_in_place(worktree.repository)
    if Run.objects.active().chats().filter(session__checkout=worktree.path).exists():
        raise Refused(_("An agent is working in %(name)s; wait for it, or stop it.") % {"name": worktree})
    require_no_operation(worktree.path)
    if unmerged := git(worktree.path, "diff", "--name-only", "--diff-filter=U", "-z").split("\0")[:-1]:
        raise Refused(
            _("%(name)s has conflicts in %(paths)s; resolve them first.")
            % {"name": worktree, "paths": some_of(unmerged)}
        )
    submodules.require_all_seen(work)
    submodules.require_obtainable(work)
    _require_encrypted_secrets(work)


def require_nothing_unshown(work: Work, base: Base, tip: str) -> None:
    """Refuse work built on commits that `tip`, a side of the base, lacks. They would go along unseen."""
    fork, name = work.branch_point(), base.name_of(tip)
    if (
        not tip
        or fork == work.worktree.merged_up_to
        or not resolve_commit(work.store, fork)
        or is_ancestor(work.store, fork, tip)
    ):
        return
    if merged(work.store, tip, fork) != (tree_of(work.store, tip), []):  # Else they have landed there as a squash.
        facts = {"name": name, "count": git(work.store, "rev-list", "--count", f"{tip}..{fork}")}
        cause = _(
            "The work is built on commits that %(name)s lacks (%(count)s), and that its diff does not show. "
            "Bring %(name)s up to date first."
        )
        raise Refused(f"{cause % facts} {base.divergence if base.is_diverged else ''}".strip())


def require_no_conflict_with_remote(work: Work, base: Base) -> None:
    """Refuse a landing on a diverged branch that would leave the user a conflict at their next pull."""
    files = work.merged_with(base.remote_tip)[1] if base.is_diverged else []
    if files and (own := content.changes_between(work.store, work.fork_point(), work.tree).keys() & files):
        raise Refused(f"{Conflicted(base.remote_name, sorted(own))} {base.divergence}")


def require_encrypted_history(work: Work) -> None:
    """Refuse commits that hold a secret from a time when git-crypt was locked. Only a squash drops those."""
    commits = git(work.store, "rev-list", work.head, "--not", work.fork_point())
    listing = ("diff-tree", "--stdin", "-r", "-z", "--no-commit-id", "--no-renames", "--diff-filter=AM")
    fields = git(work.store, *listing, stdin=f"{commits}\n").split("\0")[:-1] if commits else []
    versions = [
        (path, facts.split()[3]) for facts, path in zip(fields[::2], fields[1::2], strict=True) if facts[8:11] == "100"
    ]
    secrets = set(git_crypt.secrets_among(work.worktree.path, [path for path, _blob in versions]))
    for path, blob in versions:
        if path in secrets and _is_plain_text(run_git(work.store, "cat-file", "blob", blob).stdout):
            raise Refused(_("One of its commits has %(path)s unencrypted; land it by squash.") % {"path": path})


def require_no_other_work(works: list[Work]) -> None:
    """Refuse if another of the task's worktrees has work, which closing the task would leave behind."""
    task, landing = works[0].worktree.task, [each.worktree.pk for each in works]
    for other in task.worktrees.active().filter(is_side=False).exclude(pk__in=landing):
        if os.path.isdir(other.path) and (work := Work.of(other)).tree != tree_of(work.store, work.fork_point()):
            cause = _(
                "Its other worktree %(name)s has work too. Remove one, or name the one to land with --worktree-id."
            )
            raise Refused(cause % {"name": other})


def require_free_branch(store: str, branch: str) -> str:
    """Refuse a branch in the middle of an operation. Return the folder that has it checked out, if any."""
    require_no_operation(store)
    # While it is being rebased, git lists it as checked out nowhere.
    common = Path(git(store, "rev-parse", "--path-format=absolute", "--git-common-dir"))
    if any(
        each.read_bytes().strip() == os.fsencode(f"refs/heads/{branch}")
        for each in common.glob("worktrees/*/rebase-*/head-name")
    ):
        raise Refused(_("%(branch)s is being rebased; finish or abort that first.") % {"branch": branch})
    if not os.path.isdir(folder := checked_out_at(store, branch)):
        return ""
    require_no_operation(folder)
    if not files_of(folder):
        cause = _("%(branch)s is checked out in %(path)s, where git finds no files; switch away from it there.")
    elif not resolve_commit(folder, "HEAD"):
        cause = _("%(branch)s has no commit yet in %(path)s; run “git switch %(branch)s” there first.")
    else:
        return folder
    raise Refused(cause % {"branch": branch, "path": folder})


def require_no_overlap(folder: str, old: str, new: str) -> None:
    """Refuse if the user's own edits in `folder` are in files that change from `old` to `new`."""
    changes = content.changes_between(folder, old, new)
    staged = git(folder, "diff-index", "--cached", "--name-only", "--no-renames", "-z", old).split("\0")
    edited = {*_edited_among(folder, changes), *staged}
    # An ignored file is in no diff, and git would write over it without a word.
    in_the_way = untracked_in_the_way(files := files_of(folder), changes)
    moved = {path for path, _commit in commits_in(folder, old).items() ^ commits_in(folder, new).items()}
    if overlap := sorted(edited & changes.keys() | in_the_way | moved.intersection(staged)):
        raise Refused(
            _("Your own edits in %(path)s overlap it (%(paths)s); commit or stash those first.")
            % {"path": files, "paths": some_of(overlap)}
        )


def untracked_in_the_way(files: str, changes: dict[str, str]) -> set[str]:
    return {path for path in content.in_the_way(files, changes) if not _goes_away(files, path, changes)}


def require_no_operation(folder: str) -> None:
    if operation := content.operation_in(folder):
        raise Refused(
            _("%(path)s is in the middle of a %(operation)s; finish or abort that first.")
            % {"path": folder, "operation": operation}
        )


def _edited_among(folder: str, changes: dict[str, str]) -> list[str]:
    """List the tracked files that differ from the index, with no write to the repository."""
    files = files_of(folder)
    with tempfile.TemporaryDirectory() as scratch:
        copy = {"GIT_INDEX_FILE": os.path.join(scratch, "index")}
        with contextlib.suppress(FileNotFoundError):
            shutil.copy2(git_dir_of(folder) / "index", copy["GIT_INDEX_FILE"])
        update = ("-c", "core.splitIndex=false", "update-index")
        # Git overlooks edits to files that are marked assume-unchanged or skip-worktree.
        listing = git(folder, "ls-files", "-v", "-z", env=copy).split("\0")[:-1]
        marked = [line[2:] for line in listing if line[0] in "hsS" and line[2:] in changes]
        hidden = [path for path in marked if os.path.lexists(os.path.join(files, path))]
        for flag in ("--no-assume-unchanged", "--no-skip-worktree") if hidden else ():
            git(folder, *update, flag, "-z", "--stdin", env=copy, stdin=content.joined(hidden))
        git(folder, *update, "-q", "--unmerged", "--ignore-submodules", "--refresh", env=copy)
        return git(folder, "diff-files", "--ignore-submodules", "--name-only", "-z", env=copy).split("\0")


def _require_encrypted_secrets(work: Work) -> None:
    """Refuse a secret that git-crypt would store as plain text (when locked), or encrypt twice (when unlocked)."""
    folder, changes = work.worktree.path, content.changes_between(work.store, work.fork_point(), work.tree)
    for path in git_crypt.secrets_among(folder, [path for path, status in changes.items() if status != "D"]):
        if (file := Path(folder, path)).is_symlink():
            continue
        stored = run_git(work.store, "cat-file", "blob", f"{work.tree}:{path}").stdout
        if _is_plain_text(stored):
            cause = _(
                "%(path)s would land unencrypted; run “git-crypt unlock” in your checkout, "
                "then “git add --renormalize .” in the worktree."
            )
        elif file.is_file() and (present := file.read_bytes()).startswith(git_crypt.ENCRYPTED) and present != stored:
            cause = _("%(path)s is still encrypted in the worktree; delete it there, and run “git restore” on it.")
        else:
            continue
        raise Refused(cause % {"path": path})


def _is_plain_text(stored: bytes) -> bool:
    return bool(stored) and not stored.startswith(git_crypt.ENCRYPTED)


def _goes_away(folder: str, path: str, changes: dict[str, str]) -> bool:
    if changes.get(path) == "D":
        return True
    inside = [each for each in Path(folder, path).rglob("*") if each.is_symlink() or not each.is_dir()]
    return Path(folder, path).is_dir() and all(changes.get(str(each.relative_to(folder))) == "D" for each in inside)
