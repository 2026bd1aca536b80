"""Package caches. Each worktree has its own, which starts as a copy of its repository's.

Only a setup on the untouched base fills the repository's, so nothing that a task's code writes reaches another task.
A spare copy is kept ready, which a new worktree takes by renaming it.
"""

import contextlib
import hashlib
import os
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from uuid import uuid4

from agents.options import WORKTREE_ROOT
from agents.toolchains.table import TOOLCHAINS
from tasks.lib.locks import locked, locked_if_free

SHARED, SPARE, WASTE = "shared", "spare", "waste-"
# Where the file system can share blocks between files, a copy takes no time and no room.
COPY = ["nice", "cp", "-a", "-c" if sys.platform == "darwin" else "--reflink=auto"]
# A cache outlasts its worktree by this long, so that undoing the removal finds it.
ORPHAN_SECONDS = 3600
UNUSED_SECONDS = 30 * 24 * 3600


@dataclass(frozen=True)
class Cache:
    """A worktree's package caches."""

    path: Path

    @classmethod
    def of(cls, checkout: str, worktree: str) -> "Cache":
        # On the worktrees' disk, so that a package manager can link its files.
        return cls(Path(os.path.realpath(_root() / _digest(checkout) / _digest(worktree))))

    @property
    def packages(self) -> Path:
        """The caches that variables name."""
        return self.path / "packages"

    @property
    def home(self) -> Path:
        """The caches that a sandbox mounts at their usual places."""
        return self.path / "home"

    @property
    def notes(self) -> Path:
        """What is true of this worktree alone, and is never shared."""
        return self.path / "notes"

    @property
    def hooks_note(self) -> Path:
        """The file with the `core.hooksPath` that an installer has set for this worktree."""
        return self.notes / "hooks-path"

    def open(self, worktree: str) -> None:
        if not (self.path / "worktree").exists():
            self.path.parent.mkdir(parents=True, exist_ok=True)
            with locked(self._lock):
                if not self.path.exists() and not _move(self.path.with_name(SPARE), self.path):
                    copy_folder(self.path.with_name(SHARED), self.path)
                for folder in (self.packages, self.home, self.notes):
                    folder.mkdir(parents=True, exist_ok=True)
                (self.path / "worktree").write_bytes(os.fsencode(worktree))
                os.utime(self.path.parent)

    def variables(self) -> dict[str, str]:
        return {
            name: str(self.packages / row.name.lower() / _role(name))
            for row in TOOLCHAINS
            for name in row.cache_variables
        }

    def is_shared_for(self, key: str) -> bool:
        with contextlib.suppress(OSError):
            return self.path.with_name(SHARED).joinpath("key").read_text() == key
        return False

    def share(self, key: str) -> None:
        """Make this cache the repository's. `key` names its lockfiles. No task's code may have run with it."""
        draft = self.path.with_name(f"{WASTE}{uuid4().hex}")
        with locked(self._lock):
            draft.mkdir()
            if copy_folder(self.packages, draft / self.packages.name) and copy_folder(
                self.home, draft / self.home.name
            ):
                _make_links_relative(draft, self.path)
                (draft / "key").write_text(key)
                for name in (SPARE, SHARED):
                    throw_away(self.path.with_name(name))
                draft.rename(self.path.with_name(SHARED))

    def discard(self) -> None:
        throw_away(self.path)

    @property
    def _lock(self) -> str:
        return _lock_of(self.path.parent)


def tidy_up() -> None:
    """Make each repository's spare copy, and delete the caches that nothing uses. It also runs hourly."""
    with locked_if_free("caches") as is_ours:
        for folder in list(_root().glob("*")) if is_ours else []:
            with locked(_lock_of(folder)):
                is_unused = time.time() - folder.stat().st_mtime > UNUSED_SECONDS
                for each in list(folder.iterdir()):
                    if is_unused if each.name in (SHARED, SPARE) else _is_orphan(each):
                        throw_away(each)
                if not (folder / SPARE).exists():
                    copy_folder(folder / SHARED, folder / SPARE)
                waste = list(folder.glob(f"{WASTE}*"))
            for each in waste:
                delete_folder(each)


def _is_orphan(cache: Path) -> bool:
    note = cache / "worktree"
    if cache.name.startswith(WASTE) or not note.exists():
        return False
    if os.path.exists(note.read_bytes()):
        note.touch()
    return time.time() - note.stat().st_mtime > ORPHAN_SECONDS


def copy_folder(source: Path, target: Path) -> bool:
    """Copy a folder or a file whole or not at all, and return which."""
    draft = target.with_name(f"{WASTE}{uuid4().hex}")
    is_copied = os.path.lexists(source) and not subprocess.run([*COPY, source, draft], capture_output=True).returncode
    return is_copied and _move(draft, target)


def _make_links_relative(copy: Path, original: Path) -> None:
    """Rewrite the links to a cache's own files by full paths, which would lead back to the original."""
    for folder, folders, files in os.walk(copy):
        for link in filter(os.path.islink, (os.path.join(folder, name) for name in (*folders, *files))):
            if (target := Path(os.readlink(link))).is_relative_to(original):
                os.unlink(link)
                os.symlink(os.path.relpath(copy / target.relative_to(original), folder), link)


def _move(source: Path, target: Path) -> bool:
    with contextlib.suppress(FileNotFoundError):
        source.rename(target)
        return True
    return False


def throw_away(folder: Path) -> None:
    if not folder.name.startswith(WASTE):
        _move(folder, folder.with_name(f"{WASTE}{uuid4().hex}"))


def delete_folder(folder: Path) -> None:
    # Go makes its folders read-only.
    if subprocess.run(["nice", "rm", "-rf", folder], capture_output=True).returncode:
        subprocess.run(["chmod", "-R", "u+w", folder], capture_output=True)
        subprocess.run(["rm", "-rf", folder], capture_output=True)


def _role(variable: str) -> str:
    """Return the folder name for a cache variable, which is the same for two spellings of one setting."""
    return variable.lower().rpartition("config_")[2]


def _root() -> Path:
    return WORKTREE_ROOT.get() / ".caches"


def _lock_of(folder: Path) -> str:
    return f"caches-{folder.name}"


def _digest(path: str) -> str:
    return hashlib.sha256(os.fsencode(path)).hexdigest()[:12]
