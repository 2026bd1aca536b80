"""Lets a sandbox move its own branch and no other.

Git replaces a branch's file by renaming, which needs the whole folder that its neighbours are in. So the sandbox gets
a copy of `refs/heads`, and its one branch is carried over to the real repository, and back, as it moves.
"""

import contextlib
import fcntl
import os
import re
import shutil
import sys
import tempfile
import threading
from pathlib import Path

from django.conf import settings
from django.db.models import Q

from agents.confinement.checkout import Checkout
from agents.sandbox.view import Mode, View
from agents.worktrees.layout import list_worktrees
from agents.worktrees.models import Worktree
from tasks.lib.git import ask_git, resolve_commit, run_git
from tasks.lib.locks import locked

HEADS = "refs/heads/"
# Where a commit is kept that could not go on its branch.
KEPT = "refs/agentic/sandbox/"
# The note that the sandbox is between turns, with no command running in it.
QUIET = "quiet"
OBJECT_ID = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")


class BranchCopy:
    """A sandbox's copy of `refs/heads`. After a crash, the worktree's next sandbox carries its last commit over."""

    def __init__(self, checkout: Checkout, folder: Path) -> None:
        self.checkout, self.folder = checkout, folder
        self._claim = os.open(folder, os.O_RDONLY)
        self._seen: object = None
        self._carrying = threading.Lock()
        self._mounted: list[int] = []
        # What HEAD named at the end of the last turn. It is blank during a turn.
        self._head = ""

    @classmethod
    def open(cls, checkout: Checkout, when_detached: str) -> "BranchCopy":
        with locked(f"sandbox-{checkout.key}"):
            (parent := settings.DATA_DIR / "sandboxes" / checkout.key).mkdir(parents=True, exist_ok=True)
            live = [each for each in (cls(checkout, folder) for folder in parent.iterdir()) if not each._recover()]
            # While another sandbox is open, HEAD says whatever that one likes.
            ref = live[0].ref if live else cls._head_of(checkout) or (when_detached and HEADS + when_detached)
            copy = cls(checkout, Path(tempfile.mkdtemp(dir=parent)))
            copy._take_claim()
            copy._fill(ref)
        return copy

    @property
    def ref(self) -> str:
        return self._note("ref")

    def show(self, view: View) -> None:
        self._mounted = self._replaceable_files()
        if (self.folder / HEADS).is_dir():
            view.put(self.checkout.common_dir / HEADS, Mode.READ, self.folder / HEADS)
        if self.ref:
            view.put((self.checkout.common_dir / self.ref).parent, Mode.WRITE, (self.folder / self.ref).parent)

    def open_in_place(self, view: View) -> None:
        """Make the real branch writable, for a sandbox that has rules and no mounts. macOS can name unmade files."""
        store = self.checkout.common_dir
        view.put(store / "packed-refs.lock", Mode.WRITE)
        if not (ref := self.ref):
            return
        (log := store / "logs" / ref).parent.mkdir(parents=True, exist_ok=True)
        (folder := (store / ref).parent).mkdir(parents=True, exist_ok=True)
        if sys.platform != "linux":
            for file in (log, store / ref, store / f"{ref}.lock"):
                view.put(file, Mode.WRITE)
        elif folder != store / HEADS:  # On Linux it needs the whole folder, which must not be the base branch's.
            view.put(log.parent, Mode.WRITE)
            view.put(folder, Mode.WRITE)
            for other in {*folder.iterdir()} - {store / ref}:
                view.protect(other)

    def carry_over(self) -> None:
        """Bring the two branches in step. When both sides have moved, the real one wins."""
        with self._carrying:
            self._carry_over()

    def begin_turn(self) -> None:
        (self.folder / QUIET).unlink(missing_ok=True)
        self._head = ""

    def show_others(self) -> None:
        """Show the sandbox where the other branches are now."""
        real, copy, own = self.checkout.common_dir / HEADS, self.folder / HEADS, self.folder / self.ref
        with self._carrying:
            self._carry_over()
            for file in real.rglob("*") if copy.is_dir() else []:
                target = copy / file.relative_to(real)
                # Below its own branch's folder, the sandbox can have put a link in the way.
                if target == own or file.suffix == ".lock" or (self.ref and own.parent in target.parent.parents):
                    continue
                if (commit := _commit_in(file)) and commit != _commit_in(target):
                    with contextlib.suppress(OSError):
                        target.parent.mkdir(parents=True, exist_ok=True)
                        self._write_note(str(target.relative_to(self.folder)), f"{commit}\n")

    def rest(self, is_quiet: bool) -> None:
        """Leave git as closing would. If nothing runs in the sandbox now, a later switch of branch is the person's."""
        self.checkout.remove_links()
        with self._carrying:
            self._carry_over()
            self._return_to(self.ref)
            self._head = self._branch_in_head()
            if is_quiet:
                self._write_note(QUIET, "yes")

    def has_left(self) -> bool:
        """Return whether the worktree was switched to another branch since the last turn."""
        now = self._branch_in_head()
        return bool(self._head) and now != self._head and not OBJECT_ID.fullmatch(now)  # A rebase detaches it.

    def is_stale(self) -> bool:
        return bool(self._mounted) and self._replaceable_files() != self._mounted

    def _branch_in_head(self) -> str:
        return _start_of(self.checkout.git_dir / "HEAD", 4096)

    def _replaceable_files(self) -> list[int]:
        """Return the inodes of the files that git replaces whole. A mount goes on showing the old one."""
        files = (self.checkout.common_dir / name for name in ("config", "packed-refs", "shallow"))
        return [file.stat().st_ino if file.exists() else 0 for file in files]

    def _carry_over(self) -> None:
        if not (ref := self.ref):
            return
        store = self.checkout.common_dir
        inside = _commit_in(self.folder / ref)
        if (seen := (inside, _commit_in(store / ref))) == self._seen:
            return
        agreed = self._note("agreed")
        if inside and inside != agreed:
            run_git(store, "update-ref", "--no-deref", "-m", "Committed in a sandbox", ref, inside, agreed)
        if not (outside := resolve_commit(store, ref)) or (inside not in ("", agreed) and outside == agreed):
            return  # The branch is locked, or the commit is no good.
        if inside not in ("", agreed, outside):
            run_git(store, "update-ref", KEPT + inside, inside)
        if inside == outside or self._move_inside(inside, outside):
            self._write_note("agreed", outside)
            self._seen = seen

    def close(self) -> None:
        with locked(f"sandbox-{self.checkout.key}"):
            self._finish()
            with contextlib.suppress(OSError):
                self.folder.parent.rmdir()

    def _recover(self) -> bool:
        """Finish a copy that a crash has left. Return False if its sandbox is still open."""
        if is_left := self._take_claim():
            self._finish()
        else:
            os.close(self._claim)
        return is_left

    def _take_claim(self) -> bool:
        try:
            fcntl.flock(self._claim, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
        return True

    def _fill(self, ref: str) -> None:
        store = self.checkout.common_dir
        if not (store / HEADS).is_dir():  # A reftable, which stays read-only.
            return
        with contextlib.suppress(shutil.Error):  # A lock or a branch went meanwhile.
            shutil.copytree(store / HEADS, self.folder / HEADS, ignore=shutil.ignore_patterns("*.lock"))
        if ref.startswith(HEADS) and (commit := resolve_commit(store, ref)):
            (self.folder / ref).parent.mkdir(parents=True, exist_ok=True)
            (self.folder / ref).write_text(f"{commit}\n")
            self._write_note("agreed", commit)
            self._write_note("ref", ref)

    def _finish(self) -> None:
        try:
            self.checkout.remove_links()
            self.carry_over()
            if (ref := self.ref) and (inside := _commit_in(self.folder / ref)) not in ("", self._note("agreed")):
                run_git(self.checkout.common_dir, "update-ref", KEPT + inside, inside)
            if not self._was_switched_by_a_person():
                self._return_to(ref)
            shutil.rmtree(self.folder, ignore_errors=True)
        finally:
            os.close(self._claim)

    def _was_switched_by_a_person(self) -> bool:
        """Return whether HEAD stays where it is. It never stays on a base, or on a branch that another checkout has."""
        if not self._note(QUIET) or (head := self._head_of(self.checkout)) in ("", self.ref):
            return False
        branch, top = head.removeprefix(HEADS), str(self.checkout.top)
        is_base = Worktree.objects.filter(Q(base=branch) | Q(repository__default_branch=branch)).exists()
        return not is_base and sum(each.branch == branch for each in list_worktrees(top)) == 1

    def _return_to(self, ref: str) -> None:
        """Point HEAD at `ref` again, or the branch that the sandbox chose would be taken for the worktree's."""
        if (head := self._head_of(self.checkout)) in ("", ref):
            return
        if ref:
            ask_git(self.checkout.top, "symbolic-ref", "HEAD", ref)
        else:
            commit = resolve_commit(self.checkout.top, head) or resolve_commit(self.checkout.common_dir, "HEAD")
            ask_git(self.checkout.top, "update-ref", "--no-deref", "HEAD", commit)

    def _move_inside(self, old: str, new: str) -> bool:
        """Move the sandbox's branch from `old` to `new`, under git's own lock and through no link."""
        file = self.folder / self.ref
        with contextlib.suppress(OSError), (lock := file.with_name(f"{file.name}.lock")).open("x") as draft:
            try:
                if _commit_in(file) == old:
                    draft.write(f"{new}\n")
                    draft.flush()
                    lock.replace(file)
                    return True
            except OSError:
                pass
            lock.unlink()
        return False

    def _note(self, name: str) -> str:
        with contextlib.suppress(FileNotFoundError):
            return os.fsdecode((self.folder / name).read_bytes())
        return ""

    def _write_note(self, name: str, text: str) -> None:
        (draft := self.folder / "draft").write_bytes(os.fsencode(text))
        draft.replace(self.folder / name)

    @staticmethod
    def _head_of(checkout: Checkout) -> str:
        return ask_git(checkout.top, "symbolic-ref", "--quiet", "HEAD")


def _commit_in(file: Path) -> str:
    return text if OBJECT_ID.fullmatch(text := _start_of(file, 100)) else ""


def _start_of(file: Path, length: int) -> str:
    """Read the start of one of git's files. The sandbox may have put anything there, such as a link or a pipe."""
    with contextlib.suppress(OSError):
        descriptor = os.open(file, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
        try:
            return os.read(descriptor, length).decode(errors="replace").strip()
        finally:
            os.close(descriptor)
    return ""
