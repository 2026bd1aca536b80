"""A folder in a sandbox, with as much of git as a commit on its branch needs."""

import contextlib
import hashlib
import os
import shutil
import tempfile
from dataclasses import dataclass
from pathlib import Path

from agents.sandbox.git_logins import configs_in
from agents.sandbox.view import Mode, View, real
from agents.worktrees import git_crypt
from agents.worktrees.layout import is_made_by_us
from agents.worktrees.submodules.git_folders import files_in
from tasks.lib.git import ask_git
from tasks.lib.git_dirs import OWNER_FILE
from tasks.lib.locks import locked

# In a worktree's own git folder. By these git finds the config and hooks, and Agentic knows the worktree.
POINTERS = ("commondir", "gitdir", "config.worktree", OWNER_FILE, git_crypt.NAME)
# In a submodule's git folder. Its packs are hard links to the user's.
SUBMODULE_FIXTURES = ("config", "hooks", "objects/pack", "objects/info", git_crypt.NAME)
# Each would write where the sandbox cannot, or needs a key, and so fail the commit.
GIT_SETTINGS = {"gc.auto": "0", **dict.fromkeys(("maintenance.auto", "rerere.enabled", "commit.gpgSign"), "false")}


@dataclass(frozen=True)
class Checkout:
    top: Path
    git_dir: Path
    common_dir: Path

    @classmethod
    def at(cls, folder: Path) -> "Checkout | None":
        """Return the checkout whose top is `folder`, or None."""
        asked = ("--show-toplevel", "--git-dir", "--git-common-dir")
        answers = ask_git(folder, "rev-parse", "--path-format=absolute", *asked).split("\n")
        if len(answers) > len(asked):  # A path has a line break.
            answers = [ask_git(folder, "rev-parse", "--path-format=absolute", each) for each in asked]
        return cls(*map(real, answers)) if all(answers) and real(answers[0]) == folder else None

    @property
    def is_worktree(self) -> bool:
        return self.git_dir != self.common_dir

    @property
    def key(self) -> str:
        return _digest(self.git_dir)

    def show_for_reading(self, view: View) -> list[Path]:
        """Show the repository and git's settings. Return the config files among them."""
        view.show(self.common_dir)
        with contextlib.suppress(OSError):
            for line in os.fsdecode((self.common_dir / "objects/info/alternates").read_bytes()).splitlines():
                view.show(self.common_dir / "objects" / line)
        listed = ask_git(self.top, "config", "--list", "--show-origin", "-z", hooks=True).split("\0")
        configs = {each.removeprefix("file:") for each in listed[::2] if each.startswith("file:")}
        values = dict(each.partition("\n")[::2] for each in listed[1::2])
        named = [os.path.expanduser(values.get(key, "")) for key in ("core.excludesfile", "core.hookspath")]
        for path in {self.top / each for each in (*configs, *named) if each}:
            if not path.is_relative_to(self.top):  # In there it may be an agent's link to anything.
                view.show(path)
            view.protect(path)
        return [*(self.top / each for each in configs), *configs_in(self.common_dir), *configs_in(self.git_dir)]

    def open_for_commits(self, view: View, can_mount: bool) -> None:
        """Mount what a commit writes. The git folder is an empty one with the real entries, so git can lock."""
        self.pack_history()
        view.put(self.common_dir, Mode.EMPTY if can_mount else Mode.READ)
        for entry in self.common_dir.iterdir():
            if entry.suffix not in (".lock", ".pid") and entry.name != "logs":
                view.show(entry, Mode.WRITE if entry.name in ("objects", "lfs") else Mode.READ)
        for name in ("objects/pack", "objects/info"):
            (self.common_dir / name).mkdir(exist_ok=True)
            view.protect(self.common_dir / name)
        view.put(self.git_dir, Mode.WRITE)
        if not (own_config := self.git_dir / "config.worktree").exists():
            own_config.touch()
        if is_made_by_us(self.git_dir):
            git_crypt.share_keys(self.git_dir)
            self._open_submodules(view)
        else:
            view.protect(self.git_dir / "modules")
        for name in POINTERS:
            view.protect(self.git_dir / name)

    def remove_links(self) -> None:
        """Delete links left in the git folder, since git outside would write through one."""
        protected = [git_crypt.NAME] if is_made_by_us(self.git_dir) else [git_crypt.NAME, "modules"]
        for folder, folders, files in os.walk(self.git_dir):
            if folder == str(self.git_dir):
                folders[:] = [each for each in folders if each not in protected or Path(folder, each).is_symlink()]
            for path in (Path(folder, name) for name in (*folders, *files)):
                if path.is_symlink() or (not path.is_dir() and not path.is_file()):
                    path.unlink(missing_ok=True)

    def _open_submodules(self, view: View) -> None:
        """Allow commits in submodules. They are this worktree's own copies, so nothing of the user's is written."""
        if (modules := self.git_dir / "modules").is_symlink():
            return
        for folder, folders, files in os.walk(modules):
            if "HEAD" in files and "objects" in folders:
                folders[:] = [each for each in folders if each == "modules"]
                for file in (*files_in(Path(folder, "objects")), *files_in(Path(folder, "lfs"))):
                    if file.parent.name != "pack" and file.stat().st_nlink > 1:
                        _replace_by_copy(file)
                for name in SUBMODULE_FIXTURES:
                    view.protect(Path(folder, name))

    def pack_history(self) -> None:
        """Move the loose objects into packs, which stay read-only while new objects can be written."""
        with locked(f"packing-{_digest(self.common_dir)}"):
            if any((self.common_dir / "objects").glob("??/*")):
                ask_git(self.common_dir, "repack", "-d", "-l", "-n", "-q", "--geometric=2", "--no-write-bitmap-index")


def git_settings(env: dict[str, str]) -> dict[str, str]:
    """Return `GIT_SETTINGS` as variables, numbered after any that `env` has."""
    first = int(count) if (count := env.get("GIT_CONFIG_COUNT", "")).isdecimal() else 0
    added = {"GIT_CONFIG_COUNT": str(first + len(GIT_SETTINGS))}
    for number, (key, value) in enumerate(GIT_SETTINGS.items(), first):
        added |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}
    return added


def _replace_by_copy(file: Path) -> None:
    """Replace a hard link by a copy, since writing to it would change the user's file too."""
    with tempfile.TemporaryDirectory(dir=file.parent) as scratch:
        os.replace(shutil.copy2(file, scratch), file)


def _digest(path: Path) -> str:
    return hashlib.sha256(os.fsencode(path)).hexdigest()[:16]
