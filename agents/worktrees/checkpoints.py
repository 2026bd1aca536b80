import hashlib
import os
from contextlib import AbstractContextManager

from django.db import transaction
from django.utils.translation import gettext as _

from agents import signals
from agents.models import Checkpoint, Process, Run, Worktree
from agents.worktrees import folders, orphans, recipes, snapshots
from agents.worktrees.post_checkout import run_post_checkout
from agents.worktrees.submodules.filling import follow
from tasks import provenance
from tasks.branches import Branches
from tasks.errors import Refused, find
from tasks.git import ask_git, git, resolve_commit
from tasks.git_repair import repair_submodules
from tasks.locks import locked
from tasks.models import Task
from tasks.services.repositories import add_repository, require_in_place
from tasks.services.timeline import record


def folder_lock(path: str) -> AbstractContextManager[int]:
    return locked(f"folder-{hashlib.sha256(os.fsencode(path)).hexdigest()[:16]}")


def take_checkpoint(
    path: str, reason: str, task_id: int | None, worktree_id: int | None, also_in: Checkpoint | None = None
) -> Checkpoint:
    return keep_checkpoint(
        path, snapshots.capture(path, also_in.commit if also_in else ""), reason, task_id, worktree_id
    )


def keep_checkpoint(path: str, commit: str, reason: str, task_id: int | None, worktree_id: int | None) -> Checkpoint:
    checkpoint = Checkpoint(task_id=task_id, worktree_id=worktree_id, path=path, reason=reason, commit=commit)
    checkpoint.branch = git(path, "branch", "--show-current")
    git(path, "update-ref", checkpoint.ref, checkpoint.commit)
    checkpoint.save()
    return checkpoint


def restore_checkpoint(checkpoint: Checkpoint) -> Checkpoint:
    """Put its folder back as it was, even a worktree that was removed. Returns the checkpoint that undoes this."""
    provenance.require_person(_("Only a person can restore a checkpoint."))
    path = checkpoint.path
    with folder_lock(path):
        worktree = Worktree.objects.filter(checkpoints=checkpoint).first()
        _require_restorable(checkpoint, worktree)
        if worktree and orphans.is_marked(worktree):
            orphans.put_back(worktree)
        gone = worktree if worktree and (worktree.removed_at or not os.path.lexists(path)) else None
        had_folder = os.path.lexists(path)
        branch = _bring_back(gone, checkpoint) if gone else checkpoint.branch
        if worktree:
            require_ours(worktree)
        undo = take_checkpoint(
            path, Checkpoint.Reason.BEFORE_RESTORE, checkpoint.task_id, checkpoint.worktree_id, checkpoint
        )
        if branch is not None:
            snapshots.apply(path, checkpoint.commit, undo.commit)
            _move_head(path, branch, snapshots.head_of(path, checkpoint.commit))
        if gone:
            _reopen(gone, had_folder, "HEAD" if branch is None else checkpoint.commit)
        elif worktree:
            follow(path, undo.commit, checkpoint.commit, folders.submodule_sources(worktree))
        message = _("Restored %(name)s to checkpoint %(id)s") % {"name": gone or worktree or path, "id": checkpoint.pk}
        record("checkpoint_restored", message, checkpoint.task_id, checkpoint_id=checkpoint.pk, undo_id=undo.pk)
    if worktree:
        signals.worktree_checked_out.send(Worktree, worktree=worktree)
    return undo


def restore_worktree(worktree: Worktree) -> None:
    """Undo a removal, or bring back a folder that was deleted behind our back."""
    if not worktree.removed_at and os.path.lexists(worktree.path):
        raise Refused(_("The worktree %(branch)s has not been removed.") % {"branch": worktree})
    if orphans.is_marked(worktree):
        _save_orphan(worktree)
    if not (latest := worktree.checkpoints.first()):
        raise Refused(_("Nothing was saved of that worktree; create a new one on its branch."))
    restore_checkpoint(latest)
    worktree.refresh_from_db()


def _save_orphan(worktree: Worktree) -> None:
    """Take the checkpoint that its removal could not."""
    provenance.require_person(_("Only a person can restore a checkpoint."))
    find(Task, worktree.task_id)
    with folder_lock(worktree.path):
        orphans.put_back(worktree)
        require_ours(worktree)
        if not worktree.is_untrusted:
            take_checkpoint(worktree.path, Checkpoint.Reason.REMOVAL, worktree.task_id, worktree.pk)


def require_idle(path: str, worktree: Worktree | None) -> None:
    # A summary only reads, but its folder must not be taken away from it either.
    if Run.objects.active().filter(session__checkout=path).exists():
        raise Refused(_("An agent is working in %(name)s; stop it first.") % {"name": worktree or path})
    if worktree and (process := worktree.processes.active().finite().first()):
        raise Refused(
            _("%(process)s is running in %(name)s; wait for it, or stop it.") % {"process": process, "name": worktree}
        )


def require_ours(worktree: Worktree) -> None:
    orphans.require_no_orphan(worktree)
    if not folders.is_ours(worktree):
        require_in_place(worktree.repository)
        raise Refused(
            _("%(path)s is no longer the worktree that Agentic made, so it is left alone; move it away first.")
            % {"path": worktree.path}
        )


def _require_restorable(checkpoint: Checkpoint, worktree: Worktree | None) -> None:
    if checkpoint.task_id:
        find(Task, checkpoint.task_id)
    require_idle(checkpoint.path, worktree)
    if worktree:
        require_in_place(worktree.repository)
    store = worktree.repository.path if worktree else snapshots.checkout_of(checkpoint.path)
    if not (worktree or store == checkpoint.path) or not resolve_commit(store, checkpoint.commit):
        raise Refused(_("%(path)s no longer holds that checkpoint.") % {"path": store or checkpoint.path})


def _bring_back(worktree: Worktree, checkpoint: Checkpoint) -> str | None:
    """Make the folder again. Returns the branch to restore onto, or None if it is right as it is.

    A branch that has moved on meanwhile, or is checked out elsewhere, is left alone.
    """
    if Worktree.objects.active().filter(path=worktree.path).exclude(pk=worktree.pk).exists():
        raise Refused(_("A newer worktree is at %(path)s; remove it first.") % {"path": worktree.path})
    store, branch = worktree.repository.path, checkpoint.branch
    if worktree.repository.removed_at:
        add_repository(store)
    if folders.is_ours(worktree):
        return branch  # An earlier removal or restore was cut off midway.
    folders.forget(worktree)
    head, tip = snapshots.head_of(store, checkpoint.commit), resolve_commit(store, f"refs/heads/{branch}")
    if not branch:
        worktree.warning = folders.add(worktree, "--detach", head)
        return branch
    is_free = tip and not folders.checked_out_at(store, branch)
    had_no_work = checkpoint.reason == Checkpoint.Reason.REMOVAL and snapshots.is_clean(store, checkpoint.commit)
    if is_free and (tip == head or had_no_work):
        worktree.warning = folders.add(worktree, branch)
        return branch if tip == head else None
    worktree.branch = Branches(store).unused(f"{branch}-restored" if tip else branch)
    worktree.warning = folders.add(worktree, "-b", worktree.branch, head)
    return worktree.branch


def _reopen(worktree: Worktree, had_folder: bool, tree: str) -> None:
    has_its_files = folders.recover_from_trash(worktree) or had_folder
    repair_submodules(worktree.path)
    lost = folders.not_recovered(worktree, has_its_files)
    warnings = [worktree.warning * (not had_folder), lost, folders.fill_submodules(worktree, tree)]
    if not has_its_files:
        warnings.append(run_post_checkout(worktree, is_restored=True))
        recipes.copy_ignored_files(worktree)
    with transaction.atomic():
        if Worktree.objects.active().filter(port=worktree.port).exclude(pk=worktree.pk).exists():
            worktree.port = recipes.free_port()
        Worktree.objects.filter(pk=worktree.pk).update(
            removed_at=None,
            removed_with_task=False,
            trash_path="",
            branch=worktree.branch,
            port=worktree.port,
            warning="\n".join(filter(None, warnings)),
        )
        # With all its files back it is still set up, and a second setup could reset a local database.
        teardowns = worktree.processes.filter(kind=Process.Kind.TEARDOWN)
        if not has_its_files or (worktree.removed_at and teardowns.filter(created_at__gte=worktree.removed_at)):
            recipes.start_setup(worktree)
    folders.delete_trash(worktree)


def _move_head(path: str, branch: str, head: str) -> None:
    """Only the branch that is checked out here is ever moved, and its tip has just been saved."""
    ref = f"refs/heads/{branch}"
    if branch and ask_git(path, "symbolic-ref", "HEAD") == ref:
        git(path, "update-ref", "-m", "agentic: restore a checkpoint", "HEAD", head)
    elif branch and resolve_commit(path, ref) == head and not folders.checked_out_at(path, branch):
        git(path, "symbolic-ref", "HEAD", ref)
    else:
        git(path, "update-ref", "--no-deref", "HEAD", head)
