"""What a worktree's setup has done: whether it is out of date, and which ignored files it did not make."""

import contextlib
import hashlib
import json
import os
import re
from datetime import datetime
from fnmatch import fnmatchcase
from pathlib import Path

from django.utils import timezone

from agents.processes.models import Process
from agents.toolchains.caches import Cache
from agents.toolchains.table import TOOLCHAINS
from agents.worktrees.bases import Base
from agents.worktrees.models import Recipe, Worktree
from tasks.lib.git import ask_git, git
from tasks.lib.git_dirs import read_line

INPUTS = tuple(dict.fromkeys(pattern for row in TOOLCHAINS for pattern in row.inputs))
MOST_INPUTS = 500
INSTALLED = (".venv", "node_modules", "*.egg-info")
# In pip's note of where a package came from, or in a package.json.
COPIED_PACKAGE = re.compile(r'"dir_info": ?\{\}|"editable": ?false|"file:\.|"injected"')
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
    """Return the digest of each lockfile and manifest, by path."""
    patterns = (f":(glob)**/{each}" for each in INPUTS)
    listed = ask_git(folder, "ls-files", "-z", "--cached", "--others", "--exclude-standard", "--", *patterns)
    at_the_top = (each.name for each in Path(folder).glob("*") if _is_input(each.name))  # Ignored ones too.
    names = sorted({*listed.split("\0")[:-1], *at_the_top}, key=lambda name: (name.count("/"), name))
    return {name: _digest(Path(folder, name)) for name in names[:MOST_INPUTS] if name.isprintable()}


def key_of(inputs: dict[str, str]) -> str:
    return hashlib.sha256(json.dumps(inputs, sort_keys=True).encode()).hexdigest()


def is_outdated(worktree: Worktree) -> bool:
    """Return whether a lockfile has changed since the setup passed, or none ran. It calls no git."""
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
    """List what a clean copy would lack: ignored files that have changed since then, and empty folders."""
    listing = ("ls-files", "-z", "--others", "--exclude-standard", "--directory")
    empty = set(_listed(folder, *listing)) - set(_listed(folder, *listing, "--no-empty-directory"))
    changed = [name for name in ignored_files(folder) if _has_changed(Path(folder, name), since.timestamp())]
    return changed + sorted(name for name in empty if not any(each.is_file() for each in Path(folder, name).rglob("*")))


def strays_of(worktree: Worktree) -> list[str]:
    return stray_files(worktree.path, worktree.untouched_at or worktree.created_at)


def ignore_what_was_installed(folder: str) -> None:
    """Keep installed packages out of the work, in a project whose own ignore rules forget them."""
    for name in ask_git(folder, "ls-files", "-z", "--others", "--exclude-standard", "--directory").split("\0"):
        path = Path(folder, name)
        if name.endswith("/") and any(fnmatchcase(path.name, each) for each in INSTALLED):
            with contextlib.suppress(OSError), (path / ".gitignore").open("x") as rules:
                rules.write("*\n")


def note_setup_passed(worktree: Worktree, had_strays: bool) -> None:
    """Store what the worktree was set up from. A first setup on the untouched base renews the shared caches."""
    inputs, row = read_inputs(worktree.path), Worktree.objects.filter(pk=worktree.pk)
    cache, key = Cache.of(worktree.repository.path, worktree.path), key_of(inputs)
    if not cache.is_shared_for(key) and _is_untouched_base(worktree):
        cache.share(key)
    # A later setup may leave a package that the lockfile has dropped.
    if had_strays or worktree.untouched_at:
        row.update(setup_inputs=inputs, needs_clean_copy=True)
    else:
        is_built = _has_built_from_source(worktree, inputs)
        row.update(setup_inputs=inputs, needs_clean_copy=is_built, untouched_at=timezone.now())


def _has_built_from_source(worktree: Worktree, inputs: dict[str, str]) -> bool:
    """Return whether the setup left a build or a copy of the project, which an edit of the source would outdate."""
    top, ignored = Path(worktree.path), [Path(each) for each in ignored_files(worktree.path)]
    others = (
        each
        for each in ignored
        if not any(fnmatchcase(part, name) for part in each.parts for name in (*INSTALLED, ".husky"))
    )
    if any(_has_changed(top / each, worktree.created_at.timestamp()) for each in others):
        return True
    origins = (
        each
        for venv in (top / ".venv", *top.glob("*/.venv"))
        for each in venv.glob("lib/*/site-packages/*/direct_url.json")
    )
    manifests = (top / name for name in inputs if name.endswith("package.json"))
    return any(COPIED_PACKAGE.search(read_line(each)) for each in (*origins, *manifests))


def ignored_files(folder: str) -> list[str]:
    """List the ignored files, without the folders that git lists only because all in them is ignored."""
    listed = _listed(folder, "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
    pairs = zip(listed, [*listed[1:], ""], strict=False)
    return [name for name, after in pairs if not (name.endswith("/") and after.startswith(name))]


def _listed(folder: str, *arguments: str) -> list[str]:
    return git(folder, *arguments).split("\0")[:-1]


def _is_untouched_base(worktree: Worktree) -> bool:
    if worktree.processes.count() > 1 or worktree.sessions.filter(runs__started_at__isnull=False).exists():
        return False
    tips = Base.named(worktree.repository, worktree.repository.default_branch).tips
    own, *bases = ask_git(worktree.path, "rev-parse", *(f"{each}^{{tree}}" for each in ("HEAD", *tips))).split() or [""]
    return own in bases and not worktree.checkpoints.exists()


def _has_changed(path: Path, since: float) -> bool:
    """Return whether anything at `path` has changed since then, by the ctime, which no program can set back."""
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
