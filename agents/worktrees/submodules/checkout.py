"""Fills submodules from repositories that are on this disk, and moves them to another commit. No network is used."""

import contextlib
import os
import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path

from agents.worktrees import git_crypt
from agents.worktrees.layout import user_checkout
from agents.worktrees.submodules.git_folders import copy_parts, copy_repository
from agents.worktrees.submodules.links import (
    Link,
    ask_in,
    commit_in,
    commits_in,
    holder_of,
    is_filled,
    links_in,
    sources_of,
)
from agents.worktrees.submodules.stand_in import has_own_filter, safe_settings, stand_in
from tasks.lib.git import GitError, ask_git, git
from tasks.lib.git_dirs import common_dir_of, git_dir_of, has_repository, point_to

Sources = Sequence[str | Path]
LOCAL_ONLY = {"GIT_ALLOW_PROTOCOL": "file", "GIT_NO_LAZY_FETCH": "1"}


def with_user_checkouts(sources: Sources) -> list[str | Path]:
    """Put the user's checkout before each source, since a bare repository has its submodules there."""
    present = [str(each) for each in sources if has_repository(each)]
    return list(dict.fromkeys(place for each in present for place in (user_checkout(each), each) if place))


def fill(folder: str, tree: str, users: Sources, others: Sources) -> list[str]:
    """Give a task's worktree its own copy of each submodule that is empty. Return those that stay empty.

    Only the user's are copied. `others` give just the commit, as an agent can have one borrow from any repository.
    """
    empty = []
    for link in links_in(folder, tree):
        target = Path(folder, link.path)
        # A sparse checkout has no folder for one that it leaves out.
        if not target.is_dir() or any(target.iterdir()):
            continue
        own, more = sources_of(link, users), sources_of(link, others)
        source = holder_of(link, own) or (common_dir_of(git_dir_of(own[0])) if own and holder_of(link, more) else None)
        if source and _check_out_copy(source, folder, link, more):
            empty += [f"{link.path}/{each}" for each in fill(str(target), link.commit, own, more)]
        else:
            empty.append(link.path)
    return empty


def check_out_links(folder: str, tree: str, sources: Sources) -> None:
    """Fill a scratch worktree's submodules from those of `sources`, with no network."""
    if links := links_in(folder, tree):
        sources = with_user_checkouts(sources)
    for link in links:
        if source := holder_of(link, candidates := sources_of(link, sources)):
            _clone_anew(source, target := Path(folder, link.path))
            git(target, "checkout", "--quiet", "--force", "--detach", link.commit)
            check_out_links(str(target), link.commit, candidates)


def follow(folder: str, old: str, new: str, sources: Sources) -> None:
    """Move each submodule that is where the tree `old` has it to where `new` has it, unless edits are in the way."""
    if not (links := links_in(folder, new)):
        return
    before, sources = commits_in(folder, old), with_user_checkouts(sources)
    for link in links:
        if (start := before.get(link.path, link.commit)) != link.commit and is_filled(folder, link.path):
            with contextlib.suppress(GitError):
                _move(folder, link, start, sources_of(link, sources))


def _check_out_copy(source: Path, folder: str, link: Link, others: list[Path]) -> bool:
    """Copy a submodule to where git would put it, so that `git submodule` works on it. Return whether it did."""
    target, modules = Path(folder, link.path), git_dir_of(folder) / "modules"
    git_dir = modules / (link.name or link.path)
    if os.path.lexists(git_dir) or Path(os.path.realpath(git_dir)) != git_dir:  # It may hold an agent's commits.
        return False
    try:
        copy_repository(source, git_dir)
        git(git_dir.anchor, "config", "--file", str(git_dir / "config"), "--replace-all", "core.worktree", str(target))
        point_to(target, git_dir)
        _fetch(str(target), link, others)
        with stand_in(str(target), link.commit) as env:
            git(target, "read-tree", "-u", "--reset", link.commit, env=env)
        git(target, "update-ref", "--no-deref", "HEAD", link.commit)
    except (GitError, OSError):
        for made in (git_dir, target):
            shutil.rmtree(made, ignore_errors=True)
        target.mkdir(exist_ok=True)
        return False
    return True


def _clone_anew(source: Path, target: Path) -> None:
    """Replace a submodule's `.git`, which an earlier check may have changed. What the setup installed stays."""
    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=target.parent) as scratch:
        settings = [f"--config={key}={value}" for key, value in safe_settings(source).items() if "sparse" not in key]
        git(
            scratch,
            "clone",
            "--quiet",
            "--shared",
            "--no-checkout",
            *settings,
            "--",
            str(source),
            "new",
            env=LOCAL_ONLY,
        )
        new = Path(scratch, "new", ".git")
        # Git shares nothing with a shallow clone, and sends only what its branches lead to.
        (new / "objects/info/alternates").write_bytes(os.fsencode(f"{source / 'objects'}\n"))
        copy_parts(source, new, "shallow", git_crypt.KEYS)
        if os.path.lexists(target / ".git"):
            shutil.move(target / ".git", Path(scratch, "old"))
        target.mkdir(exist_ok=True)
        shutil.move(new, target / ".git")


def _fetch(target: str, link: Link, candidates: list[Path]) -> None:
    """Bring the link's commit into the submodule at `target`, if that lacks it."""
    git_dir = git_dir_of(target)
    if commit_in(git_dir, link.commit) or not (source := holder_of(link, candidates)):
        return
    with stand_in(target, commit_in(git_dir, "HEAD")) as env:
        fetch = ("fetch", "--quiet", "--no-tags", "--no-recurse-submodules", "--no-auto-gc")
        git(target, "-c", "protocol.version=2", *fetch, "--", str(source), link.commit, env=env | LOCAL_ONLY)


def _move(folder: str, link: Link, start: str, candidates: list[Path]) -> None:
    """Move a submodule to the link's commit as `git submodule update` does: HEAD is detached, and no branch moves."""
    target = f"{folder}/{link.path}"
    git_dir = git_dir_of(target)
    # An agent may have pointed its `.git` at any repository.
    if not git_dir.is_relative_to(git_dir_of(folder) / "modules") or commit_in(git_dir, "HEAD") != start:
        return
    _fetch(target, link, candidates)
    if has_own_filter(git_dir):
        return
    with stand_in(target, start) as env:
        ask_git(target, "update-index", "-q", "--refresh", env=env)
        git(target, "read-tree", "-m", "-u", start, link.commit, env=env)
    ask_in(git_dir, "update-ref", "--no-deref", "-m", "agentic: follow the superproject", "HEAD", link.commit)
    follow(target, start, link.commit, candidates)
