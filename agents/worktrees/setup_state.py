"""What a worktree's setup has done: whether it is out of date, and which ignored files it did not make."""

import contextlib
import hashlib
import json
import os
from datetime import datetime
from fnmatch import fnmatchcase
from pathlib import Path

from django.utils import timezone

from agents.models import Process, Recipe, Worktree
from agents.toolchains.caches import Cache
from agents.toolchains.table import TOOLCHAINS
from tasks.git import ask_git, git

INPUTS = tuple(dict.fromkeys(pattern for row in TOOLCHAINS for pattern in row.inputs))
MOST_INPUTS = 500
INSTALLED = (".venv", "node_modules", "*.egg-info")
# Tools keep these in step with the source, so a check gives the same result without them.
TOOL_CACHES = frozenset(
    {
        "__pycache__",
        ".pytest_cache",
        ".mypy_cache",
        ".ruff_cache",
        ".hypothesis",
        ".coverage",
        ".eslintcache",
        ".DS_Store",
    }
)
CACHES_IN_NODE_MODULES = frozenset({".cache", ".vite", ".vite-temp", ".vitest", ".tmp"})


def read_inputs(folder: str) -> dict[str, str]:
    """The digest of each lockfile and manifest, by path."""
    patterns = (f":(glob)**/{each}" for each in INPUTS)
    listed = ask_git(folder, "ls-files", "-z", "--cached", "--others", "--exclude-standard", "--", *patterns)
    at_the_top = (each.name for each in Path(folder).glob("*") if _is_input(each.name))  # Ignored ones too.
    names = sorted({*listed.split("\0")[:-1], *at_the_top}, key=lambda name: (name.count("/"), name))
    return {name: _digest(Path(folder, name)) for name in names[:MOST_INPUTS] if name.isprintable()}


def key_of(inputs: dict[str, str]) -> str:
    return hashlib.sha256(json.dumps(inputs, sort_keys=True).encode()).hexdigest()


def is_outdated(worktree: Worktree) -> bool:
    """A lockfile has changed since its setup passed, or it has had none. It calls no git, so a transaction may ask."""
    if worktree.is_untrusted or worktree.removed_at or not Recipe.of(worktree.repository).setup:
        return False
    if worktree.setup_inputs is None:
        return not worktree.processes.filter(kind=Process.Kind.SETUP).exists()
    return has_changed_inputs(worktree)


def has_changed_inputs(worktree: Worktree) -> bool:
    if (inputs := worktree.setup_inputs) is None:
        return False
    top = Path(worktree.path)
    names = {*inputs, *(each.name for each in top.glob("*") if _is_input(each.name))}
    return any(_digest(top / name) != inputs.get(name, "") for name in names)


def stray_files(folder: str, since: datetime) -> list[str]:
    """The ignored files and folders that have changed since then. A clean copy of the work would not have that."""
    listed = git(folder, "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory").split("\0")[
        :-1
    ]
    # Git also lists a folder that merely holds nothing but ignored files.
    names = [
        name
        for name, after in zip(listed, [*listed[1:], ""], strict=False)
        if not (name.endswith("/") and after.startswith(name))
    ]
    return [name for name in names if _has_changed(Path(folder, name), since.timestamp())]


def strays_of(worktree: Worktree) -> list[str]:
    return stray_files(worktree.path, worktree.untouched_at or worktree.created_at)


def ignore_what_was_installed(folder: str) -> None:
    """Keeps installed packages out of the work, in a project whose own rules forget them."""
    for name in ask_git(folder, "ls-files", "-z", "--others", "--exclude-standard", "--directory").split("\0"):
        path = Path(folder, name)
        if name.endswith("/") and any(fnmatchcase(path.name, each) for each in INSTALLED):
            with contextlib.suppress(OSError), (path / ".gitignore").open("x") as rules:
                rules.write("*\n")


def note_setup_passed(worktree: Worktree, had_strays: bool) -> None:
    """Store what it was set up from. A first setup on the untouched base also renews the repository's caches."""
    inputs = read_inputs(worktree.path)
    cache, key = Cache.of(worktree.repository.path, worktree.path), key_of(inputs)
    if not cache.is_shared_for(key) and _is_untouched_base(worktree):
        cache.share(key)
    moment = {} if had_strays else {"untouched_at": timezone.now()}
    Worktree.objects.filter(pk=worktree.pk).update(setup_inputs=inputs, **moment)


def _is_untouched_base(worktree: Worktree) -> bool:
    if worktree.processes.count() > 1 or worktree.sessions.filter(runs__started_at__isnull=False).exists():
        return False
    trees = ask_git(worktree.path, "rev-parse", "HEAD^{tree}", f"{worktree.repository.default_branch}^{{tree}}").split()
    return len(trees) == 2 and trees[0] == trees[1] and not worktree.checkpoints.exists()


def _has_changed(path: Path, since: float) -> bool:
    """By the time of a file's last change of any kind, which no program can set back."""
    if path.name in TOOL_CACHES or (path.parent.name == "node_modules" and path.name in CACHES_IN_NODE_MODULES):
        return False
    try:
        if path.is_symlink() or not path.is_dir():
            return path.lstat().st_ctime > since
        if path.name == "target" and (path / ".rustc_info.json").exists():
            return False
        with os.scandir(path) as entries:
            return any(
                _has_changed(Path(each.path), since)
                if each.is_dir(follow_symlinks=False) or each.name in TOOL_CACHES
                else each.stat(follow_symlinks=False).st_ctime > since
                for each in entries
            )
    except OSError:
        return True


def _is_input(name: str) -> bool:
    return any(fnmatchcase(name, pattern) for pattern in INPUTS)


def _digest(path: Path) -> str:
    with contextlib.suppress(OSError):
        if path.is_file():
            with path.open("rb") as file:
                return hashlib.file_digest(file, "sha256").hexdigest()[:16]
    return ""
