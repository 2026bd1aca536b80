"""A checkout's content as one commit in Agentic's own store. Nothing is written to the user's repository.

The commit's tree is the working files. Its first parent is HEAD; its second holds the index.
"""

import contextlib
import os
import re
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from agents.worktrees import git_crypt
from agents.worktrees.checkpoints.extras import big_among
from agents.worktrees.checkpoints.store import saving_git
from agents.worktrees.layout import files_of, is_made_by_us
from tasks.lib.git import GITLINK, OFFLINE, ask_git, git, resolve_commit
from tasks.lib.git_dirs import git_dir_of
from tasks.lib.git_memory import remembered
from tasks.lib.git_store import seeing_store
from tasks.lib.text import storable

IDENTITY = {
    f"GIT_{role}_{field}": value
    for role in ("AUTHOR", "COMMITTER")
    for field, value in {"NAME": "Agentic", "EMAIL": "agentic@localhost"}.items()
}
OPERATIONS = {
    "rebase-apply/applying": "am",
    "rebase-merge": "rebase",
    "rebase-apply": "rebase",
    "MERGE_HEAD": "merge",
    "CHERRY_PICK_HEAD": "cherry-pick",
    "REVERT_HEAD": "revert",
    "BISECT_LOG": "bisect",
}
CHANGES = {"A": "added", "D": "deleted"}
STATUS = ("status", "--porcelain", "-z", "--no-renames", "--untracked-files=all", "--ignore-submodules=dirty")
# In `git ls-files -v`, an entry that is marked assume-unchanged or skip-worktree.
MARKED = re.compile(r"\0[hsS] ([^\0]*)")
# The fields of `Content`, as git finds them from the commit.
PARTS = ("^{tree}", "^1", "^2^{tree}")
UNMERGED = frozenset({"DD", "AU", "UD", "UA", "DU", "AA", "UU"})


class Content(NamedTuple):
    """The ids of a checkpoint's working files, HEAD and index."""

    files: str
    head: str
    staged: str


@dataclass
class Status:
    """What differs from HEAD in a checkout."""

    # Against the index.
    changed: list[str] = field(default_factory=list)
    deleted: list[str] = field(default_factory=list)
    # Changed too, and left out of the tree for their size.
    big: list[str] = field(default_factory=list)
    # A folder that is ignored as a whole ends in a slash.
    ignored: list[str] = field(default_factory=list)
    has_staged: bool = False
    has_conflicts: bool = False


class Snapshot(NamedTuple):
    commit: str
    status: Status


def capture(folder: str, also_in: str = "", with_big_files: bool = False) -> Snapshot:
    """Save the checkout as a commit in the store. The files of `also_in` are saved too, even if now ignored."""
    head = resolve_commit(folder, "HEAD") or saved_commit(folder, saving_git(folder, "mktree"), "No commit yet")
    with copy_of_index(folder) as index:
        status = _read_status(folder, index, with_big_files, "--ignored=matching")
        # An index with conflicts has no tree. The working files still hold both sides.
        is_own_tree = status.has_staged and not status.has_conflicts
        staged = saving_git(folder, "write-tree", env=index) if is_own_tree else f"{head}^{{tree}}"
        files = _add_changes(folder, index, status) if status.has_conflicts or _is_edited(status) else staged
        if also_in and (ignored := in_the_way(folder, changes_between(folder, files, also_in))):
            big = [] if with_big_files else big_among(folder, ignored)
            status.big = list(dict.fromkeys([*status.big, *big]))
            add = ("--literal-pathspecs", "add", "--force", "--pathspec-from-file=-", "--pathspec-file-nul")
            if small := ignored.difference(big):
                saving_git(folder, *add, env=index, stdin=joined(small))
                files = saving_git(folder, "write-tree", env=index)
    operation = operation_in(folder)
    merging = resolve_commit(folder, "MERGE_HEAD") if operation else ""
    message = "\n".join(filter(None, ["Checkpoint", operation, merging]))
    return Snapshot(saved_commit(folder, files, message, head, saved_commit(folder, staged, "Index", head)), status)


def working_tree(folder: str) -> str:
    """Return the tree of the working files, as `capture` would save it. A big file is in it as it is staged."""
    with copy_of_index(folder) as index:
        return _add_changes(folder, index, _read_status(folder, index))


@remembered
def content_of(folder: str, commit: str) -> Content:
    parts = (f"{commit}{part}" for part in PARTS)
    return Content(*git(folder, "rev-parse", *parts, env=seeing_store(folder)).split())


def message_of(folder: str, commit: str) -> str:
    return git(folder, "cat-file", "commit", commit).partition("\n\n")[2]


def saved_commit(folder: str, tree: str, message: str, *parents: str, env: dict[str, str] = IDENTITY) -> str:
    """Make a commit in the store."""
    links = [word for parent in parents for word in ("-p", parent)]
    return saving_git(folder, "commit-tree", "--no-gpg-sign", *links, "-m", message, tree, env=env)


def operation_in(folder: str) -> str:
    """Return the merge, rebase or the like that was begun and not finished, or ""."""
    git_dir = git_dir_of(folder)
    begun = {file for file in OPERATIONS if os.path.exists(f"{git_dir}/{file}")}
    if os.path.isdir(f"{git_dir}/reftable"):  # There these two are no files.
        begun |= {ref for ref in ("CHERRY_PICK_HEAD", "REVERT_HEAD") if resolve_commit(folder, ref)}
    return next((name for file, name in OPERATIONS.items() if file in begun), "")


def head_of(folder: str, commit: str) -> str:
    return content_of(folder, commit).head


def is_clean(folder: str, commit: str) -> bool:
    """Return whether the checkpoint holds nothing that was not committed."""
    trees = (f"{commit}{part}^{{tree}}" for part in ("", "^1", "^2"))
    return len(set(git(folder, "rev-parse", *trees, env=seeing_store(folder)).split())) == 1


def changed_files(folder: str, old: str, new: str) -> list[dict[str, object]]:
    """List each changed file's `path`, `change`, and lines `added` and `removed` (None for a binary file)."""
    fields = git(folder, "diff-tree", "-r", "-z", "--no-renames", "--raw", "--numstat", old, new).split("\0")[:-1]
    count = len(fields) // 3  # First a status and a path for each file, then a line of counts for each.
    files: list[dict[str, object]] = []
    for status, counts in zip(fields[: 2 * count : 2], fields[2 * count :], strict=True):
        added, removed, path = counts.split("\t", 2)
        lines = {
            name: int(number) if number != "-" else None for name, number in (("added", added), ("removed", removed))
        }
        files.append({"path": storable(path), "change": CHANGES.get(status[-1], "modified"), **lines})
    return files


def checkout_of(folder: str) -> str:
    """Return the top of the checkout that `folder` is part of, or ""."""
    top = ask_git(folder, "rev-parse", "--show-toplevel")
    # A home folder under git holds far more than its dotfiles, and none of that may be copied into it.
    if not top or os.path.realpath(top) == os.path.realpath(os.path.expanduser("~")):
        return ""
    if not os.path.samefile(top, folder) and ask_git(top, "check-ignore", folder):
        return ""
    return os.path.realpath(top) if resolve_commit(top, "HEAD") else ""


def start_repository(folder: str) -> None:
    git(folder, "init", "--quiet", "--initial-branch=main")
    start = git(folder, "commit-tree", "--no-gpg-sign", "-m", "Start", git(folder, "mktree"), env=IDENTITY)
    git(folder, "update-ref", "HEAD", start)


@contextlib.contextmanager
def copy_of_index(folder: str) -> Iterator[dict[str, str]]:
    real = git_dir_of(folder) / "index"
    if is_made_by_us(git_dir := real.parent):  # The user may have unlocked git-crypt since it was made.
        git_crypt.share_keys(git_dir)
    with tempfile.TemporaryDirectory() as scratch:
        copy = os.path.join(scratch, "index")
        with contextlib.suppress(FileNotFoundError):
            shutil.copy2(real, copy)  # With its time, by which git tells which entries it may trust.
        yield {"GIT_INDEX_FILE": copy, "LC_ALL": "C"}


@remembered
def changes_between(folder: str, old: str, new: str) -> dict[str, str]:
    """Return each changed path with git's letter for it. Inner repositories are left out: we never touch one."""
    fields = git(folder, "diff-tree", "-r", "-z", "--no-renames", old, new).split("\0")[:-1]
    pairs = zip(fields[::2], fields[1::2], strict=True)
    return {path: facts[-1] for facts, path in pairs if GITLINK not in facts[1:14].split()}


def in_the_way(folder: str, changes: dict[str, str]) -> set[str]:
    """Return what is on disk where added files would go: at their path, or a file in place of their folder."""
    found = set()
    for path in (Path(name) for name, status in changes.items() if status == "A"):
        for place in [*reversed(path.parents[:-1]), path]:
            there = Path(folder, place)
            if there.is_symlink() or there.is_file() or (place == path and there.is_dir()):
                found.add(str(place))
                break
    return found


def joined(paths: Iterable[str]) -> str:
    return "".join(f"{path}\0" for path in paths)


def _read_status(folder: str, index: dict[str, str], with_big_files: bool = False, *options: str) -> Status:
    status, files = Status(), files_of(folder)
    hidden = _look_at_hidden_edits(folder, files, index)
    for line in saving_git(folder, *STATUS, *options, env=index).split("\0")[:-1]:
        marks, path = line[:2], line[3:]
        status.has_staged |= marks[0] not in " ?!"
        status.has_conflicts |= marks in UNMERGED
        if marks == "!!":
            status.ignored.append(path)
        elif marks in UNMERGED:
            hidden.add(path)  # It has no staged version to stand in for it.
            (status.changed if os.path.lexists(f"{files}/{path}") else status.deleted).append(path)
        elif marks[1] == "D":
            status.deleted.append(path)
        elif path.endswith("/"):  # A repository inside it, which is in a tree only once it has a commit.
            status.changed += (
                [path[:-1]] if ask_git(f"{files}/{path}", "rev-parse", "--verify", "HEAD", env=OFFLINE) else []
            )
        elif marks[1] != " ":
            status.changed.append(path)
    if not with_big_files and (big := set(big_among(files, status.changed)) - hidden):
        status.big, status.changed = sorted(big), [path for path in status.changed if path not in big]
    return status


def _look_at_hidden_edits(folder: str, files: str, index: dict[str, str]) -> set[str]:
    """Unmark and return the assume-unchanged and skip-worktree files, whose edits git overlooks."""
    listing = "\0" + git(folder, "ls-files", "-v", "-z", env=index)
    marked = {path for path in MARKED.findall(listing) if os.path.lexists(f"{files}/{path}")}
    for flag in ("--no-assume-unchanged", "--no-skip-worktree") if marked else ():
        saving_git(folder, "update-index", flag, "-z", "--stdin", env=index, stdin=joined(marked))
    return marked


def _is_edited(status: Status) -> bool:
    return bool(status.changed or status.deleted)


def _add_changes(folder: str, index: dict[str, str], status: Status) -> str:
    """Stage the changes as `git add --all` would, without a second look at every file. Return the tree."""
    update = ("-c", "core.safecrlf=false", "update-index")
    if status.deleted:
        saving_git(folder, *update, "--force-remove", "-z", "--stdin", env=index, stdin=joined(status.deleted))
    if status.changed:
        add = (*update, "--add", "--remove", "--replace", "-z", "--stdin")
        saving_git(folder, *add, env=index, stdin=joined(status.changed))
    return saving_git(folder, "write-tree", env=index)
