"""Takes a checkout's files, index and HEAD to another commit together, or leaves all three as they were.

Git writes files one by one, and stops where the disk is full. So each file that will change first gets a hard link in a
journal, and git works on a copy of the index. Moving the branch decides it. Either way the rest is only renames,
which need no room, and which `settle` can still do after a power cut.
"""

import contextlib
import json
import os
import shutil
import time
from collections.abc import Iterator
from pathlib import Path

from agents.worktrees.checkpoints.content import joined
from agents.worktrees.commits import is_ancestor
from agents.worktrees.layout import files_of, is_made_by_us
from tasks.lib import disk
from tasks.lib.git import git, resolve_commit, run_git
from tasks.lib.git_dirs import git_dir_of, read_line
from tasks.lib.git_errors import locked_by
from tasks.lib.locks import locked

NAME = "agentic-move"
# A new link changes a file's ctime, by which git would take it for edited.
READ_TREE = ("-c", "core.trustctime=false", "read-tree", "--no-recurse-submodules", "-m", "-u")


def move_lock(repository_id: int) -> contextlib.AbstractContextManager[int]:
    return locked(f"advance-{repository_id}")


class CheckoutMove:
    """A journalled move of one checkout. The caller holds the repository's `move_lock`."""

    def __init__(self, folder: str) -> None:
        self.folder, self.files = folder, Path(os.path.realpath(files_of(folder)))
        git_dir = git_dir_of(folder)
        self.index, self.index_lock = git_dir / "index", git_dir / "index.lock"
        self.next_index = git_dir / f"{NAME}.index"
        # A task's worktree may be on another disk than its git folder, which its agent can also write to.
        beside = self.files.with_name(f".{NAME}-{self.files.name}")
        self.journal = beside if is_made_by_us(git_dir) else git_dir / NAME
        self.plan = self.journal / "plan.json"

    @contextlib.contextmanager
    def to(self, commit: str, old: str, is_staged: bool = True) -> Iterator[dict[str, str]]:
        """Guard a block that runs `READ_TREE` from `old` with the yielded variables, then moves HEAD to `commit`.

        Unless `is_staged`, the files are those of `old`, and the index is not.
        """
        self.settle()
        env = {"GIT_INDEX_FILE": str(self.next_index)}
        try:
            with disk.naming(self.files, self.index.parent):
                self.journal.mkdir()
                self._copy_index()
                if not is_staged:
                    git(self.folder, "read-tree", "--reset", old, env=env)
                run_git(self.folder, "update-index", "-q", "--refresh", env=env)
                self._keep_files(old, commit)
            yield env
        finally:
            self.settle(is_fresh=True)

    def settle(self, is_fresh: bool = False) -> None:
        """Finish or undo a move that was begun. One from before a crash is dropped if the user has gone on since."""
        if not self.journal.is_dir():
            return
        if self.plan.exists():
            plan, head = json.loads(self.plan.read_text()), resolve_commit(self.folder, "HEAD")
            if is_ancestor(self.folder, plan["commit"], head):
                self._finish(head, plan["commit"], plan["paths"])
            elif is_fresh or head == plan["head"]:
                self._undo(plan["commit"], plan["paths"])
            self.plan.unlink()
        for each in (self.next_index, Path(f"{self.next_index}.lock"), *[self.index_lock] * self._holds_index()):
            each.unlink(missing_ok=True)
        shutil.rmtree(self.journal)

    def _copy_index(self) -> None:
        """Lock the index and copy it. It stays locked, so that nobody commits half of the move."""
        try:
            lock = self.index_lock.open("x")
        except FileExistsError:
            raise locked_by(str(self.index_lock)) from None
        try:
            with lock:
                lock.write(NAME)
        except OSError:
            self.index_lock.unlink()
            raise
        self.next_index.unlink(missing_ok=True)
        with contextlib.suppress(FileNotFoundError):
            shutil.copy2(self.index, self.next_index)  # With its time, by which git tells which entries it may trust.

    def _holds_index(self) -> bool:
        return read_line(self.index_lock) == NAME

    def _keep_files(self, old: str, commit: str) -> None:
        paths = git(self.folder, "diff-tree", "-r", "-z", "--no-renames", "--name-only", old, commit).split("\0")[:-1]
        for number, path in enumerate(paths):
            if self._has_file(path):
                try:
                    os.link(self.files / path, self.journal / str(number), follow_symlinks=False)
                except OSError:  # Not every disk has hard links.
                    shutil.copy2(self.files / path, self.journal / str(number), follow_symlinks=False)
        plan = {"head": resolve_commit(self.folder, "HEAD"), "commit": commit, "paths": paths}
        (draft := self.plan.with_suffix(".draft")).write_text(json.dumps(plan))
        draft.rename(self.plan)

    def _finish(self, head: str, commit: str, paths: list[str]) -> None:
        if not self.next_index.exists():
            return
        if self._holds_index():
            self.next_index.replace(self.index)
        elif head == commit and paths:  # The user has unlocked the index, and may have staged more.
            listed = ("--pathspec-from-file=-", "--pathspec-file-nul")
            git(self.folder, "--literal-pathspecs", "reset", "--quiet", commit, *listed, stdin=joined(paths))

    def _undo(self, commit: str, paths: list[str]) -> None:
        """Put back the files that the move wrote. A file that someone else has written meanwhile stays."""
        kept = {path: file for number, path in enumerate(paths) if os.path.lexists(file := self.journal / str(number))}
        for path in [each for each in paths if self._was_written(each, commit, kept.get(each))]:
            (self.files / path).unlink()
        for path in [each for each in paths if each not in kept]:
            self._remove_empty_folders(path)
        for path, file in kept.items():
            while not self._put_back(file, self.files / path):
                time.sleep(1)

    def _put_back(self, kept: Path, place: Path) -> bool:
        """Move a kept file to its place. Return False if another program has taken the room that its folder needs."""
        with contextlib.suppress(OSError):
            place.rmdir()
        if os.path.lexists(place) or place.parent.resolve() != place.parent:
            return True
        try:
            place.parent.mkdir(parents=True, exist_ok=True)
            shutil.move(kept, place)
        except OSError as error:
            if not disk.behind(error):
                raise
            place.unlink(missing_ok=True)
            return False
        return True

    def _was_written(self, path: str, commit: str, kept: Path | None) -> bool:
        """Return whether the file at `path` is that of `commit`, or as much of it as fitted on the disk."""
        file = self.files / path
        if not self._has_file(path) or (kept and os.path.samestat(kept.lstat(), file.lstat())):
            return False
        present = os.fsencode(os.readlink(file)) if file.is_symlink() else file.read_bytes()
        # Line ends are left out, since the move may have changed the rules for them.
        versions = (run_git(self.folder, "cat-file", form, f"{commit}:{path}") for form in ("blob", "--filters"))
        return not present or any(
            each.stdout.replace(b"\r", b"").startswith(present.replace(b"\r", b"")) for each in versions
        )

    def _has_file(self, path: str) -> bool:
        """Return whether `path` is a file or a symbolic link, and does not lie behind a link."""
        file = self.files / path
        return (file.is_symlink() or file.is_file()) and file.parent.resolve() == file.parent

    def _remove_empty_folders(self, path: str) -> None:
        for folder in [self.files / each for each in Path(path).parents[:-1]]:
            with contextlib.suppress(OSError):
                if folder.resolve() == folder:
                    folder.rmdir()
