"""Changes a checkout's files, index and HEAD together. If any part fails, all is as it was."""

import contextlib
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from django.utils.translation import gettext as _

from agents.worktrees.checkpoints import content as snapshots
from agents.worktrees.checkpoints import extras, lfs, swap
from agents.worktrees.checkpoints.content import changes_between, joined
from agents.worktrees.checkpoints.extras import Extras
from agents.worktrees.checkpoints.store import hand_over, saving, saving_git
from tasks.lib.errors import Refused
from tasks.lib.git import GitError, ask_git, git, git_command, git_environment
from tasks.lib.git_dirs import git_dir_of
from tasks.lib.git_errors import cause_in, failure_behind, known_failure, locked_by
from tasks.lib.text import storable
from tasks.lib.transactions import require_no_transaction


class HalfDone(Refused):
    pass


@dataclass
class Edits:
    # The files in `write` come from this tree.
    tree: str
    write: list[str]
    delete: list[str]
    extras: Extras = field(default_factory=dict)
    # The tree that the index becomes. Blank leaves the index alone.
    staged: str = ""
    # The commit that HEAD goes to, and git's arguments for that.
    head: str = ""
    move_head: tuple[str, ...] = ()
    # The checkpoint whose merge, or lack of one, comes back.
    operation_of: str = ""
    # A file that was edited after this moment is in no checkpoint, so it must not be written over.
    planned_ns: int | None = None


def apply(folder: str, commit: str, present: str) -> None:
    """Make the files and the index those of `commit`. `present` is what `capture(folder, commit)` just saved."""
    content = snapshots.content_of(folder, commit)
    edits = edits_between(folder, present, content.files)
    edits.staged, edits.head, edits.operation_of = content.staged, content.head, commit
    carry_out(folder, edits)


def edits_between(folder: str, present: str, tree: str) -> Edits:
    """Return the edits from `present` to `tree`. A file that `tree` ignores stays: it may have been there then."""
    changes = changes_between(folder, present, tree)
    gone = [path for path, status in changes.items() if status == "D"]
    has_other_rules = any(os.path.basename(path) == ".gitignore" for path in changes)
    with _rules_of(folder, tree) if gone and has_other_rules else contextlib.nullcontext(folder) as top:
        check = ("--git-dir", str(git_dir_of(folder)), "--work-tree", top, "check-ignore", "--no-index", "-z")
        ignored = set(ask_git(top, *check, "--stdin", stdin=joined(f"./{path}" for path in gone)).split("\0"))
    written = [path for path, status in changes.items() if status != "D"]
    return Edits(tree, written, [path for path in gone if f"./{path}" not in ignored])


def displaced_by(folder: str, edits: Edits) -> set[str]:
    """Return each file that is overwritten or deleted, with those in a folder whose place a file takes."""
    places = snapshots.in_the_way(folder, dict.fromkeys([*edits.write, *edits.extras], "A"))
    found = {path for place in places for path in extras.files_under(folder, place)}
    if inner := next((path for path in found if ".git" in path.split("/")), ""):
        raise Refused(_("%(path)s is in the way; move it and try again.") % {"path": inner.partition("/.git")[0]})
    return found.union(edits.delete)


def require_unlocked(folder: str) -> None:
    if os.path.lexists(lock := git_dir_of(folder) / "index.lock"):
        raise locked_by(str(lock))


def carry_out(folder: str, edits: Edits) -> None:
    """Apply the edits, all or none. Everything that needs room on the disk is written beside its place first."""
    require_unlocked(folder)
    try:
        with _staging(folder) as staging, tempfile.TemporaryDirectory(dir=git_dir_of(folder)) as index:
            if wanted := [each for each in (edits.head, edits.staged) if each]:
                hand_over(folder, *wanted)
            _stage_files(folder, edits, staging / "new")
            _stage_index(folder, edits, Path(index))
            _require_unedited(folder, edits)
            _swap(folder, edits, staging, index)
            if edits.operation_of:
                _restore_operation(folder, edits.operation_of, Path(index))
    except OSError as error:
        raise failure_behind(error, folder) from error
    ask_git(folder, "update-index", "-q", "--refresh")


@contextlib.contextmanager
def _rules_of(folder: str, tree: str) -> Iterator[str]:
    """Yield a folder that has just the `.gitignore` files of `tree`."""
    with tempfile.TemporaryDirectory() as top:
        for entry in git(folder, "ls-tree", "-r", "-z", tree).split("\0"):
            facts, _tab, path = entry.partition("\t")
            if os.path.basename(path) == ".gitignore" and facts.startswith("100") and ".." not in path.split("/"):
                (file := Path(top, path)).parent.mkdir(parents=True, exist_ok=True)
                file.write_bytes(os.fsencode(git(folder, "cat-file", "blob", facts.split()[2])))
        yield top


@contextlib.contextmanager
def _staging(folder: str) -> Iterator[Path]:
    """Yield a folder to prepare files in. It is inside the checkout, as only that is sure to be on the same disk."""
    shutil.rmtree(staging := Path(folder, extras.STAGING), ignore_errors=True)
    try:
        staging.mkdir(mode=0o700)
        (staging / ".gitignore").write_text("*\n")
        (staging / "old").mkdir()
        yield staging
    finally:
        shutil.rmtree(staging, ignore_errors=True)


def _stage_files(folder: str, edits: Edits, new: Path) -> None:
    if edits.write:
        with snapshots.copy_of_index(folder) as index:
            saving_git(folder, "read-tree", edits.tree, env=index)
            if lfs.is_used():
                wanted = set(edits.write)
                rows = (each.partition("\t") for each in git(folder, "ls-tree", "-r", "-z", edits.tree).split("\0"))
                lfs.hand_over(folder, [facts.split()[2] for facts, _tab, path in rows if path in wanted])
            write = ("checkout-index", "--force", f"--prefix={new}/", "-z", "--stdin")
            git(folder, *write, env=saving(folder) | index, stdin=joined(edits.write))
    for path, extra in edits.extras.items():
        extras.write(extra, new / path)


def _stage_index(folder: str, edits: Edits, scratch: Path) -> None:
    if edits.staged:
        with contextlib.suppress(FileNotFoundError):
            shutil.copy2(git_dir_of(folder) / "index", scratch)
        git(folder, "read-tree", "--reset", edits.staged, env={"GIT_INDEX_FILE": str(scratch / "index")})
    if edits.operation_of and (merging := _operation_saved_in(folder, edits.operation_of)[1]):
        hand_over(folder, merging)
        (scratch / "MERGE_HEAD").write_text(f"{merging}\n")


def _require_unedited(folder: str, edits: Edits) -> None:
    for path in [*edits.delete, *edits.write, *edits.extras]:
        with contextlib.suppress(OSError):
            # A time in the future comes of another machine's clock.
            if edits.planned_ns and edits.planned_ns < os.lstat(f"{folder}/{path}").st_ctime_ns <= time.time_ns():
                raise Refused(_("%(path)s is still changing; try again.") % {"path": storable(path)})


def _swap(folder: str, edits: Edits, staging: Path, index: str) -> None:
    require_no_transaction("git")
    work = {"top": folder, "staging": str(staging), "delete": edits.delete, "write": [*edits.write, *edits.extras]}
    work |= {"index": index, "last": git_command(folder, *edits.move_head) if edits.move_head else []}
    result = subprocess.run(
        [sys.executable, "-I", "-S", swap.__file__],
        input=json.dumps(work).encode(),
        env=git_environment(),
        capture_output=True,
        start_new_session=True,
    )
    cause = known_failure(result.stderr, folder) or GitError(cause_in(result.stderr).removeprefix("error: "))
    if result.returncode == swap.UNCHANGED:
        raise cause
    if result.returncode:
        raise HalfDone(str(cause) or _("It was killed."))


def _operation_saved_in(folder: str, commit: str) -> tuple[str, str]:
    """Return what was under way, and the commit that was being merged."""
    _subject, operation, merging, *_rest = [*snapshots.message_of(folder, commit).split(), "", ""]
    return operation, merging if merging and ask_git(folder, "rev-list", "-1", merging, env=saving(folder)) else ""


def _restore_operation(folder: str, commit: str, scratch: Path) -> None:
    """Put back the checkpoint's merge, or none. One left open would make the next commit claim its changes."""
    under_way = snapshots.operation_in(folder)
    if under_way not in ("", "bisect") and (
        under_way == "merge" or under_way != _operation_saved_in(folder, commit)[0]
    ):
        try:
            git(folder, under_way, "--quit")
        except GitError as error:
            raise HalfDone(str(error)) from None
    if (scratch / "MERGE_HEAD").exists():
        (scratch / "MERGE_HEAD").replace(git_dir_of(folder) / "MERGE_HEAD")
