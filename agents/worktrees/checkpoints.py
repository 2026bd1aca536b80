import os

from django.db import transaction
from django.utils.translation import gettext as _

from agents.models import Checkpoint, Run, Worktree
from agents.worktrees import folders, snapshots
from tasks import provenance
from tasks.errors import Refused, find
from tasks.git import ask_git, git, resolve_commit
from tasks.locks import locked
from tasks.models import Task
from tasks.services.repositories import add_repository
from tasks.services.timeline import record


def take_checkpoint(worktree: Worktree, reason: str) -> Checkpoint:
    commit = snapshots.capture(worktree.path)
    checkpoint = Checkpoint(
        worktree=worktree, reason=reason, commit=commit, branch=git(worktree.path, "branch", "--show-current")
    )
    git(worktree.path, "update-ref", checkpoint.ref, commit)
    checkpoint.save()
    return checkpoint


def restore_checkpoint(checkpoint: Checkpoint) -> Checkpoint:
    """Put the worktree back as it was, even if it was removed. Returns the checkpoint that undoes this."""
    provenance.require_person(_("Only a person can restore a checkpoint."))
    with locked(f"task-{checkpoint.worktree.task_id}"):
        worktree = Worktree.objects.get(pk=checkpoint.worktree_id)
        find(Task, worktree.task_id)
        require_idle(worktree)
        if not resolve_commit(worktree.repository.path, checkpoint.commit):
            raise Refused(_("%(path)s no longer holds that checkpoint.") % {"path": worktree.repository.path})
        was_gone = bool(worktree.removed_at) or not os.path.lexists(worktree.path)
        if was_gone:
            _bring_back(worktree, checkpoint)
        require_ours(worktree)
        # For a folder that was gone this keeps the branch's tip, which may have moved on since.
        undo = take_checkpoint(worktree, Checkpoint.Reason.BEFORE_RESTORE)
        snapshots.apply(worktree.path, checkpoint.commit)
        _move_head(worktree, checkpoint)
        folders.recover_from_trash(worktree)
        with transaction.atomic():
            Worktree.objects.filter(pk=worktree.pk).update(removed_at=None, removed_with_task=False, trash_path="")
            message = _("Restored %(branch)s to checkpoint %(id)s") % {"branch": worktree, "id": checkpoint.pk}
            record("checkpoint_restored", message, worktree.task_id, checkpoint_id=checkpoint.pk, undo_id=undo.pk)
        folders.delete_trash(worktree)
    return undo


def restore_worktree(worktree: Worktree) -> None:
    """Undo a removal."""
    if not worktree.removed_at:
        raise Refused(_("The worktree %(branch)s has not been removed.") % {"branch": worktree})
    if not (latest := worktree.checkpoints.first()):
        raise Refused(_("Nothing was saved of that worktree; create a new one on its branch."))
    restore_checkpoint(latest)


def require_idle(worktree: Worktree) -> None:
    if Run.objects.active().filter(session__worktree=worktree).exists():
        raise Refused(_("An agent is working in %(branch)s; stop it first.") % {"branch": worktree})


def require_ours(worktree: Worktree) -> None:
    if not folders.is_ours(worktree):
        raise Refused(
            _("%(path)s is no longer the worktree that Agentic made, so it is left alone; move it away first.")
            % {"path": worktree.path}
        )


def _bring_back(worktree: Worktree, checkpoint: Checkpoint) -> None:
    if Worktree.objects.active().filter(path=worktree.path).exclude(pk=worktree.pk).exists():
        raise Refused(_("A newer worktree is at %(path)s; remove it first.") % {"path": worktree.path})
    if worktree.repository.removed_at:
        add_repository(worktree.repository.path)
    if folders.is_ours(worktree):
        return  # An earlier removal or restore was cut off midway.
    head = snapshots.head_of(worktree.repository.path, checkpoint.commit)
    if not checkpoint.branch:
        folders.add(worktree, "--detach", head)
    elif resolve_commit(worktree.repository.path, f"refs/heads/{checkpoint.branch}"):
        folders.add(worktree, checkpoint.branch)
    else:
        folders.add(worktree, "-b", checkpoint.branch, head)


def _move_head(worktree: Worktree, checkpoint: Checkpoint) -> None:
    """Only the branch that is checked out here is ever moved, and its tip has just been saved."""
    head = snapshots.head_of(worktree.path, checkpoint.commit)
    branch = f"refs/heads/{checkpoint.branch}"
    if checkpoint.branch and ask_git(worktree.path, "symbolic-ref", "HEAD") == branch:
        git(worktree.path, "update-ref", "-m", "agentic: restore a checkpoint", "HEAD", head)
    elif checkpoint.branch and resolve_commit(worktree.path, branch) == head and not _in_use(worktree, branch):
        git(worktree.path, "symbolic-ref", "HEAD", branch)
    else:
        git(worktree.path, "update-ref", "--no-deref", "HEAD", head)


def _in_use(worktree: Worktree, branch: str) -> bool:
    return f"branch {branch}" in git(worktree.path, "worktree", "list", "--porcelain").splitlines()
