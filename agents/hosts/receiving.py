"""The home's side: it hands out a worktree's content, and takes in what another host has made of it."""

import zipfile
from pathlib import Path
from typing import Any

from django.db import transaction
from django.utils.translation import gettext as _

from agents.hosts import bundles
from agents.models import Checkpoint, Process, Run, Worktree
from agents.models.job import Superseded
from agents.worktrees import commits, recipes, snapshots
from agents.worktrees.checkpoints import folder_lock, keep_checkpoint, require_ours
from agents.worktrees.services import require_usable
from tasks.git import ask_git, git, resolve_commit
from tasks.services.timeline import record


def hand_out(worktree: Worktree, known: list[str], bundle: str) -> dict[str, Any]:
    """Writes the bundle. Returns the checkpoint in it, the commit of the base, and who commits here."""
    require_usable(worktree)
    with folder_lock(worktree.path):
        checkpoint, base = snapshots.capture(worktree.path), resolve_commit(worktree.path, worktree.base)
        git(worktree.path, "update-ref", _agreed(worktree), checkpoint)
        bundles.write(worktree.path, bundle, _agreed(worktree), [base] if base else [], known)
    identity = {
        name: value for name in ("user.name", "user.email") if (value := ask_git(worktree.path, "config", name))
    }
    return {"checkpoint": checkpoint, "base": base, "identity": identity}


def pack_ignored_files(worktree: Worktree, archive: str) -> None:
    with zipfile.ZipFile(archive, "w", strict_timestamps=False) as files:
        for name in recipes.copied_files(worktree):
            if Path(worktree.path, name).is_file() and not Path(worktree.path, name).is_symlink():
                files.write(Path(worktree.path, name), name)


def take_in(job: Run | Process, worktree: Worktree, bundle: str, agreed: str, theirs: str, how: str) -> None:
    """`agreed` is the checkpoint from which the copy has become `theirs`. What was changed here meanwhile is kept."""
    path = worktree.path
    require_usable(worktree)
    with folder_lock(path):
        require_ours(worktree)
        bundles.read(path, bundle)
        ours = snapshots.capture(path, theirs)
        old, present, new = (bundles.content_of(path, each) for each in (agreed, ours, theirs))
        if not job.this_attempt().exists():
            raise Superseded
        if present != new and (how == "keep" or (how == "unless-changed" and present != old)):
            message = _("Changes that %(host)s could not send in time are kept as checkpoint %(id)s")
            _keep(job, worktree, theirs, Checkpoint.Reason.LEFT_ON_HOST, message)
        elif present != new:
            target = theirs if present == old else _joined(job, worktree, agreed, ours, theirs)
            snapshots.apply(path, target, ours)
            git(path, "update-ref", "-m", f"agentic: from {job.host}", "HEAD", snapshots.head_of(path, target))
        git(path, "update-ref", _agreed(worktree), theirs)


def _joined(job: Run | Process, worktree: Worktree, agreed: str, ours: str, theirs: str) -> str:
    """A checkpoint with the changes of both sides, or where they conflict with those of the other host alone."""
    path = worktree.path
    old, present, new = (bundles.content_of(path, each) for each in (agreed, ours, theirs))
    base = commits.throwaway_commit(path, old[0])
    files, conflicts = commits.merged(path, *(commits.throwaway_commit(path, each[0], base) for each in (present, new)))
    has_lost_commit = old[1] not in (present[1], new[1]) and present[1] != new[1]
    if conflicts or has_lost_commit:
        message = _("Work from %(host)s has replaced changes that were made here; checkpoint %(id)s has them")
        _keep(job, worktree, ours, Checkpoint.Reason.BEFORE_ARRIVAL, message)
    if conflicts:
        files = new[0]
    source = ours if new[1] == old[1] else theirs  # Of HEAD and the index.
    return commits.throwaway_commit(path, files, f"{source}^1", f"{source}^2")


def _keep(job: Run | Process, worktree: Worktree, commit: str, reason: str, message: str) -> None:
    checkpoint = keep_checkpoint(worktree.path, commit, reason, worktree.task_id, worktree.pk)
    with transaction.atomic():
        told = message % {"host": job.host, "id": checkpoint.pk}
        record("checkpoint_kept", told, worktree.task_id, checkpoint_id=checkpoint.pk)


def _agreed(worktree: Worktree) -> str:
    return f"refs/agentic/agreed/{worktree.pk}"
