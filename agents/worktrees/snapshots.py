"""A checkout's whole content as one commit, and back. The user's index, branches and stash are not used.

The commit's tree is the working files. Its first parent is HEAD; its second holds the index.
"""

import contextlib
import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from agents.acp.payloads import storable
from agents.worktrees import git_crypt
from agents.worktrees.layout import is_made_by_us
from tasks.git import GITLINK, GitError, ask_git, git, resolve_commit

IDENTITY = {
    f"GIT_{role}_{field}": value
    for role in ("AUTHOR", "COMMITTER")
    for field, value in {"NAME": "Agentic", "EMAIL": "agentic@localhost"}.items()
}
# Git reports a repository inside the worktree that has no commit, and adds everything else.
EMPTY_INNER_REPOSITORY = "does not have a commit checked out"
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


def capture(folder: str, also_in: str = "") -> str:
    """`also_in` is a checkpoint whose files are saved too, even if git has been told to ignore them since."""
    head = resolve_commit(folder, "HEAD") or _commit(folder, git(folder, "mktree"), "No commit yet")
    with _copy_of_index(folder) as index:
        # An index with conflicts has no tree. The working files still hold both sides.
        staged = ask_git(folder, "write-tree", env=index) or f"{head}^{{tree}}"
        _look_at_hidden_edits(folder, index)
        files = _add_everything(folder, index)
        if also_in and (ignored := in_the_way(folder, changes_between(folder, files, also_in))):
            literal = {**index, "GIT_LITERAL_PATHSPECS": "1"}
            git(
                folder,
                "add",
                "--force",
                "--pathspec-from-file=-",
                "--pathspec-file-nul",
                env=literal,
                stdin=joined(ignored),
            )
            files = git(folder, "write-tree", env=index)
    message = "\n".join(filter(None, ["Checkpoint", operation_in(folder), resolve_commit(folder, "MERGE_HEAD")]))
    return _commit(folder, files, message, head, _commit(folder, staged, "Index", head))


def working_tree(folder: str) -> str:
    """The tree of its working files, which `capture` would save."""
    with _copy_of_index(folder) as index:
        _look_at_hidden_edits(folder, index)
        return _add_everything(folder, index)


def apply(folder: str, commit: str, present: str) -> None:
    """Make the files and the index those of `commit`. `present` is what `capture(folder, commit)` just saved.

    A file that `commit` lacks is deleted only if its rules do not ignore it, since it may have been there all along.
    """
    changes = changes_between(folder, present, commit)
    rules = {path: status for path, status in changes.items() if os.path.basename(path) == ".gitignore"}
    with _copy_of_index(folder) as index:
        git(folder, "read-tree", f"{commit}^{{tree}}", env=index)
        for part in (rules, {path: status for path, status in changes.items() if path not in rules}):
            gone = [path for path, status in part.items() if status == "D"]
            ignored = set(
                ask_git(folder, "check-ignore", "--no-index", "-z", "--stdin", stdin=joined(gone)).split("\0")
            )
            for path in gone:
                if path not in ignored:
                    _delete(folder, path)
            wanted = [path for path, status in part.items() if status != "D"]
            git(folder, "checkout-index", "--force", "-z", "--stdin", env=index, stdin=joined(wanted))
    _restore_operation(folder, commit)
    git(folder, "read-tree", "--reset", f"{commit}^2^{{tree}}")
    ask_git(folder, "update-index", "-q", "--refresh")


def operation_in(folder: str) -> str:
    """A merge, rebase or the like that was begun and not finished."""
    git_dir = git(folder, "rev-parse", "--absolute-git-dir")
    begun = {file for file in OPERATIONS if os.path.exists(f"{git_dir}/{file}")}
    if os.path.isdir(f"{git_dir}/reftable"):  # There these two are no files.
        begun |= {ref for ref in ("CHERRY_PICK_HEAD", "REVERT_HEAD") if resolve_commit(folder, ref)}
    return next((name for file, name in OPERATIONS.items() if file in begun), "")


def head_of(folder: str, commit: str) -> str:
    return git(folder, "rev-parse", f"{commit}^1")


def is_clean(folder: str, commit: str) -> bool:
    """It holds nothing that was not committed."""
    return len(set(git(folder, "rev-parse", *(f"{commit}{part}^{{tree}}" for part in ("", "^1", "^2"))).split())) == 1


def changed_files(folder: str, old: str, new: str) -> list[dict[str, Any]]:
    """Each with its `path`, its `change`, and the lines `added` and `removed`, which are None for a binary file."""
    fields = git(folder, "diff-tree", "-r", "-z", "--no-renames", "--raw", "--numstat", old, new).split("\0")[:-1]
    count = len(fields) // 3  # First a status and a path for each file, then a line of counts for each.
    files = []
    for status, counts in zip(fields[: 2 * count : 2], fields[2 * count :], strict=True):
        added, removed, path = counts.split("\t", 2)
        lines = {
            name: int(number) if number != "-" else None for name, number in (("added", added), ("removed", removed))
        }
        files.append({"path": storable(path), "change": CHANGES.get(status[-1], "modified"), **lines})
    return files


def checkout_of(folder: str) -> str:
    """The top of the checkout that `folder` is part of, or nothing."""
    top = ask_git(folder, "rev-parse", "--show-toplevel")
    # A home folder under git holds far more than its dotfiles, and none of that may be copied into it.
    if not top or os.path.realpath(top) == os.path.realpath(os.path.expanduser("~")):
        return ""
    if not os.path.samefile(top, folder) and ask_git(top, "check-ignore", folder):
        return ""
    return os.path.realpath(top) if resolve_commit(top, "HEAD") else ""


def start_repository(folder: str) -> None:
    git(folder, "init", "--quiet", "--initial-branch=main")
    git(folder, "update-ref", "HEAD", _commit(folder, git(folder, "mktree"), "Start"))


@contextlib.contextmanager
def _copy_of_index(folder: str) -> Iterator[dict[str, str]]:
    real = git(folder, "rev-parse", "--path-format=absolute", "--git-path", "index")
    if is_made_by_us(git_dir := Path(real).parent):  # The user may have unlocked git-crypt since it was made.
        git_crypt.share_keys(git_dir)
    with tempfile.TemporaryDirectory() as scratch:
        copy = os.path.join(scratch, "index")
        with contextlib.suppress(FileNotFoundError):
            shutil.copy2(real, copy)  # With its time, by which git tells which entries it may trust.
        yield {"GIT_INDEX_FILE": copy, "LC_ALL": "C"}


def changes_between(folder: str, old: str, new: str) -> dict[str, str]:
    """Each path with git's letter for its change. Inner repositories are left out: we never touch one."""
    fields = git(folder, "diff-tree", "-r", "-z", "--no-renames", old, new).split("\0")[:-1]
    pairs = zip(fields[::2], fields[1::2], strict=True)
    return {path: facts[-1] for facts, path in pairs if GITLINK not in facts[1:14].split()}


def in_the_way(folder: str, changes: dict[str, str]) -> set[str]:
    """What is on disk where those that were added would go: at their path, or a file in place of their folder."""
    found = set()
    for path in (Path(name) for name, status in changes.items() if status == "A"):
        for place in [*reversed(path.parents[:-1]), path]:
            there = Path(folder, place)
            if there.is_symlink() or there.is_file() or (place == path and there.is_dir()):
                found.add(str(place))
                break
    return found


def _look_at_hidden_edits(folder: str, index: dict[str, str]) -> None:
    """Git overlooks edits to files that are marked assume-unchanged or skip-worktree."""
    listing = git(folder, "ls-files", "-v", "-z", env=index).split("\0")[:-1]
    marked = [line[2:] for line in listing if line[0] in "hsS" and os.path.lexists(os.path.join(folder, line[2:]))]
    for flag in ("--no-assume-unchanged", "--no-skip-worktree") if marked else ():
        git(folder, "update-index", flag, "-z", "--stdin", env=index, stdin=joined(marked))


def _delete(folder: str, path: str) -> None:
    Path(folder, path).unlink(missing_ok=True)
    with contextlib.suppress(OSError):
        for parent in Path(path).parents[:-1]:
            Path(folder, parent).rmdir()


def _restore_operation(folder: str, commit: str) -> None:
    """A merge left open would make the next commit claim the other side's changes, without having them."""
    _subject, operation, merging, *_rest = [
        *git(folder, "log", "-1", "--no-show-signature", "--format=%B", commit).split(),
        "",
        "",
    ]
    under_way = operation_in(folder)
    if under_way not in ("", "bisect") and (under_way != operation or under_way == "merge"):
        git(folder, under_way, "--quit")
    if merging:
        Path(git(folder, "rev-parse", "--absolute-git-dir"), "MERGE_HEAD").write_text(f"{merging}\n")


def joined(paths: Iterable[str]) -> str:
    return "".join(f"{path}\0" for path in paths)


def _add_everything(folder: str, index: dict[str, str]) -> str:
    try:
        git(folder, "-c", "core.safecrlf=false", "add", "--all", "--sparse", "--ignore-errors", env=index)
    except GitError as error:
        if EMPTY_INNER_REPOSITORY not in str(error):
            raise
    return git(folder, "write-tree", env=index)


def _commit(folder: str, tree: str, message: str, *parents: str) -> str:
    links = [word for parent in parents for word in ("-p", parent)]
    return git(folder, "commit-tree", "--no-gpg-sign", *links, "-m", message, tree, env=IDENTITY)
