"""Lists the files that a backup holds: the data folder and the worktree root, but for what is named here."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from django.conf import settings

from agentic_site.database.configuration import FILE_NAME
from agents.options import WORKTREE_ROOT
from agents.worktrees import orphans
from agents.worktrees.dependencies import is_made_again
from agents.worktrees.folders import TRASH, inner_repositories
from agents.worktrees.inner_work import only_copies
from agents.worktrees.submodules.unseen import unseen_work
from tasks.lib.files import is_folder
from tasks.lib.git import GitError, git
from tasks.lib.git_dirs import OWNER_FILE, common_dir_of, git_dir_of, read_line

LEFT_OUT = {
    **dict.fromkeys((".env", "token", "secret-key"), "secrets"),
    **dict.fromkeys(("server.json", "starting.lock", "api-url", "host-id", "locks", "bin"), "true only of this server"),
    **dict.fromkeys(("server.log", "server.log.1"), "logs"),
    **dict.fromkeys(("updates.json", "registries", "clones"), "caches"),
    **dict.fromkeys(("exchanges", "uploads", "sandboxes", "demo"), "scratch"),
    "backups": "the backups themselves",
}
LEFT_OUT_OF_WORKTREE_ROOT = {
    ".caches": "package caches",
    ".plans": "clones that a planner reads",
    ".setups": "what setups have installed",
    "_checks": "scratch checkouts",
}
# The worktree roots' folders in an archive. The second is there only if AGENTIC_WORKTREE_ROOT is set to another.
USUAL_ROOT, CHOSEN_ROOT = "worktrees", "worktree-root"
# An ignored file or folder that is larger is taken for the output of a build.
MOST_IGNORED_BYTES = 10_000_000
DRAFT = ".draft-"


@dataclass
class LinkedWorktree:
    """A worktree of which only the uncommitted work is saved. Its repository has the rest."""

    store: str
    git_dir: str
    owner: str
    head: str
    branch: str
    deleted: list[str]


@dataclass
class Contents:
    # Both are keyed by their names in the archive.
    worktrees: dict[str, LinkedWorktree] = field(default_factory=dict)
    roots: dict[str, str] = field(default_factory=dict)
    # Files that may be work and are not saved: those that cannot be read, and large ignored ones.
    left_out: set[str] = field(default_factory=set)

    def __post_init__(self) -> None:
        self.roots[USUAL_ROOT] = os.path.realpath(settings.DATA_DIR / USUAL_ROOT)
        if (chosen := str(WORKTREE_ROOT.get())) != self.roots[USUAL_ROOT]:
            self.roots[CHOSEN_ROOT] = chosen

    def paths(self) -> Iterator[tuple[Path, str]]:
        """Yield each folder, file and link with its name in the archive."""
        database = (FILE_NAME, Path(str(settings.DATABASES["default"]["NAME"])).name)
        for top in self._entries(settings.DATA_DIR):
            is_root = os.path.realpath(top) in self.roots.values()
            if not is_root and top.name not in LEFT_OUT and not top.name.startswith((DRAFT, *database)):
                real = top.resolve() if top.exists() else top  # The owner may have moved it to another disk.
                yield from ((each, str(top.name / each.relative_to(real))) for each in self._walk(real))
        for name, root in self.roots.items():
            for each in self._work_in(Path(root), name):
                yield each, str(name / each.relative_to(root))

    def _work_in(self, root: Path, name: str) -> Iterator[Path]:
        for top in self._entries(root) if root.is_dir() else []:
            # A root that the owner chose may have other things in it.
            is_ours = name == USUAL_ROOT or top.name.isdecimal() or top.name in ("chats", TRASH)
            if not is_ours or top.name in LEFT_OUT_OF_WORKTREE_ROOT:
                continue
            for folder in self._entries(top) if is_folder(top) else [top]:
                if top.name == TRASH and not _has_only_copy(folder):
                    continue
                if found := self._uncommitted(folder):
                    self.worktrees[str(name / folder.relative_to(root))], tops = found
                    yield from (folder, folder / ".git")
                    yield from (each for changed in tops for each in self._walk(changed, without_dependencies=True))
                else:
                    yield from self._walk(folder, without_dependencies=True)

    def _uncommitted(self, folder: Path) -> tuple[LinkedWorktree, list[Path]] | None:
        """Return a worktree's facts and changed files, or None if it is not ours or git cannot read it."""
        git_dir = git_dir_of(folder)
        owner = read_line(git_dir / OWNER_FILE)
        if folder.is_symlink() or git_dir.is_relative_to(folder) or not owner.startswith(settings.HOME_ID):
            return None
        try:
            status = git(folder, "status", "--porcelain", "-z", "--no-renames", "-uall", "--ignored=matching")
            inner = [name for name in inner_repositories(folder) if (folder / name / ".git").is_dir()]
            changed = [*inner, *unseen_work(str(folder), "HEAD")]
            head, branch = git(folder, "rev-parse", "HEAD"), git(folder, "branch", "--show-current")
        except GitError:
            return None
        deleted = []
        for code, name in ((entry[:2], entry[3:]) for entry in status.split("\0") if entry):
            if "D" in code and (is_folder(folder / name) or not os.path.lexists(folder / name)):
                deleted.append(name)
            elif code == "!!":
                changed += self._worth_saving(folder / name)
            elif code != "??" or not any(is_made_again(folder / each) for each in Path(name).parents[:-1]):
                changed.append(name)
        linked = LinkedWorktree(str(common_dir_of(git_dir)), str(git_dir), owner, head, branch, deleted)
        return linked, [folder / name for name in changed]

    def _worth_saving(self, ignored: Path) -> list[str]:
        """Return an ignored path if it is small, and else the repositories in it whose work is nowhere else."""
        size = 0
        for each in self._walk(ignored, without_dependencies=True):
            size += os.path.getsize(each) if each.is_file() and not each.is_symlink() else 0
            if size > MOST_IGNORED_BYTES:
                self.left_out.add(str(ignored))
                return [str(ignored / name) for name in only_copies(ignored, with_top=True)]
        return [str(ignored)]

    def _walk(self, top: Path, without_dependencies: bool = False) -> Iterator[Path]:
        """Yield a tree, following no link. A git folder's objects come last, so they cover each ref read before."""
        waiting = [top]
        while waiting:
            if not is_folder(path := waiting.pop()):
                yield path
            elif not (without_dependencies and ".git" not in path.parts and is_made_again(path)):
                yield path
                waiting += sorted(self._entries(path), key=lambda each: each.name not in ("objects", "lfs"))

    def _entries(self, folder: Path) -> list[Path]:
        try:
            return sorted(folder.iterdir())
        except FileNotFoundError:
            return []
        except PermissionError:
            self.left_out.add(str(folder))
            return []


def _has_only_copy(trash: Path) -> bool:
    return (trash / orphans.MARK).exists() or bool(only_copies(trash / "files"))
