"""The hourly housekeeping of checkpoints: moving old ones into the store, thinning them, and freeing the disk."""

import contextlib
import logging
import os
import shutil
import tempfile
import time
from collections.abc import Iterable
from datetime import timedelta
from pathlib import Path

from django.db.models import Exists, OuterRef, Q
from django.utils import timezone

from agents.worktrees.checkpoints import extras, lfs
from agents.worktrees.checkpoints.store import LIST_OBJECTS, LOCK, agreed_ref, keep, lines, store_git
from agents.worktrees.models import Checkpoint, Worktree
from tasks.lib.errors import Refused
from tasks.lib.git import git
from tasks.lib.git_dirs import has_repository, read_line
from tasks.lib.git_store import store_root
from tasks.lib.locks import locked, locked_if_free
from tasks.models import Repository

logger = logging.getLogger(__name__)

CLOSED_DAYS = 30
# What no checkpoint has may be of a diff that was looked at, or of a checkpoint that is being saved.
UNUSED_SECONDS = 14 * 24 * 3600
THINNED = (
    Checkpoint.Reason.BEFORE_TURN,
    Checkpoint.Reason.AFTER_TURN,
    Checkpoint.Reason.BEFORE_RESTORE,
    Checkpoint.Reason.BEFORE_EDIT,
    Checkpoint.Reason.BEFORE_COMMAND,
    Checkpoint.Reason.BEFORE_JOIN,
)


def tidy_up() -> None:
    with locked_if_free("tidy-checkpoints") as is_ours:
        if is_ours:
            move_out_of_repositories()
            thin()
            free_space()


def move_out_of_repositories() -> None:
    """Move checkpoints that an earlier version kept in a repository, where `git push --mirror` sends them."""
    folders = {
        *Repository.with_removed.values_list("path", flat=True),
        *Checkpoint.objects.filter(worktree=None).order_by().values_list("path", flat=True).distinct(),
    }
    # Any other ref there may be of another data folder.
    ours = _wanted_refs() | {agreed_ref(pk) for pk in Worktree.objects.values_list("pk", flat=True)}
    for folder in filter(has_repository, folders):
        try:
            listed = git(
                folder, "for-each-ref", "--sort=committerdate", "--format=%(refname) %(objectname)", "refs/agentic"
            )
            previous = ""
            for ref, commit in (line.split() for line in listed.splitlines()):
                if ref in ours:
                    keep(folder, commit, ref, like=previous)
                    git(folder, "update-ref", "-d", ref, commit)
                    previous = ref
        except (Refused, OSError) as cause:
            logger.warning("The checkpoints in %s could not be moved out of it: %s", folder, cause)


def thin() -> None:
    """Delete a long-closed task's checkpoints, but for each folder's last and those of landings and removals."""
    long_ago = timezone.now() - timedelta(days=CLOSED_DAYS)
    is_closed = Q(task__deleted_at__lt=long_ago) | (~Q(task__resolution="") & Q(task__updated_at__lt=long_ago))
    later = Checkpoint.objects.filter(task=OuterRef("task"), path=OuterRef("path"), pk__gt=OuterRef("pk"))
    old = Checkpoint.objects.filter(is_closed, Exists(later), reason__in=THINNED, created_at__lt=long_ago)
    while ids := list(old.values_list("pk", flat=True)[:500]):
        Checkpoint.objects.filter(pk__in=ids).delete()


def free_space() -> None:
    """Delete what no checkpoint needs. Checkpoints wait only while the few that came meanwhile are looked at."""
    stores = [each for each in store_root().glob("sha*") if (each / "HEAD").exists()]
    wanted = _wanted_refs()
    for store in stores:
        for ref in _old((store / "refs/agentic").glob("*/*")):
            if str(ref.relative_to(store)) not in wanted:
                ref.unlink(missing_ok=True)
    roots = {store: _roots(store) for store in stores}
    needed = {store: _reachable(store, roots[store]) for store in stores}
    with locked(LOCK):
        for store in stores:
            needed[store] |= _reachable(store, _roots(store) - roots[store])
            _delete_objects(store, needed[store])
        if files := _old(lfs.storage().glob("objects/*/*/*")):
            pointed = (lfs.pointed_to(each, list(needed[each]), {"GIT_DIR": str(each)}) for each in stores)
            _delete(files, set().union(*pointed))
        lists = set(Checkpoint.objects.exclude(extras="").order_by().values_list("extras", flat=True).distinct())
        listed = {extra.digest for digest in lists for extra in extras.read_list(digest).values()}
        _delete(_old(extras.storage().glob("*/*")), lists | listed)
    for scratch in _old(store_root().glob("*/tmp?*")):  # Left by a crash.
        shutil.rmtree(scratch, ignore_errors=True)


def _wanted_refs() -> set[str]:
    commits = Checkpoint.objects.order_by().values_list("commit", flat=True)
    worktrees = Worktree.objects.active().values_list("pk", flat=True)
    return {*(Checkpoint(commit=commit).ref for commit in commits), *map(agreed_ref, worktrees)}


def _roots(store: Path) -> set[str]:
    """Return the commits to keep. Refs are read as files: git gives up at one that a backup left without its commit."""
    saved = Checkpoint.objects.order_by().values_list("commit", flat=True)
    return {*saved, *map(read_line, (store / "refs/agentic").glob("*/*"))}


def _reachable(store: Path, roots: set[str]) -> set[str]:
    """Return the objects that `roots` lead to. History ends where the store lacks a parent, as in a shallow clone."""
    if not roots:
        return set()
    listed = store_git(store, "cat-file", "--batch-all-objects", "--unordered", "--buffer", "--batch-check")
    commits = {line.split()[0] for line in listed.splitlines() if " commit " in line}
    parents = store_git(store, "rev-list", "--no-walk=unsorted", "--parents", "--stdin", stdin=lines(commits))
    ends = [row[0] for row in map(str.split, parents.splitlines()) if not commits.issuperset(row)]
    with tempfile.NamedTemporaryFile("w") as shallow:
        print(lines(ends), end="", file=shallow, flush=True)
        return set(
            store_git(
                store, *LIST_OBJECTS, env={"GIT_SHALLOW_FILE": shallow.name}, stdin=lines(roots & commits)
            ).split()
        )


def _delete_objects(store: Path, needed: set[str]) -> None:
    for file in _old((store / "objects").glob("??/*")):
        if file.parent.name + file.name not in needed:
            file.unlink()
    for pack in _old((store / "objects/pack").glob("*.pack")):
        if (index := pack.with_suffix(".idx")).exists():
            listing = store_git(store, "show-index", stdin=os.fsdecode(index.read_bytes()))
            if not needed.isdisjoint(line.split()[1] for line in listing.splitlines()):
                continue
        index.unlink(missing_ok=True)
        pack.unlink()


def _delete(files: list[Path], needed: set[str]) -> None:
    for file in _old(each for each in files if each.name not in needed):
        file.unlink()


def _old(files: Iterable[Path]) -> list[Path]:
    found = []
    for file in files:
        with contextlib.suppress(FileNotFoundError):
            if file.stat().st_mtime < time.time() - UNUSED_SECONDS:
                found.append(file)
    return found
