"""Saving a checkout as a checkpoint, and going back to one."""

import contextlib
import hashlib
import os
import time
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import NamedTuple

from django.db import DatabaseError, transaction
from django.utils.translation import gettext as _

from agents import signals
from agents.job_queue.lookups import all_runs
from agents.processes.models import Process
from agents.worktrees import folders, orphans, recipes
from agents.worktrees.checkpoints import content, edits, extras, store
from agents.worktrees.checkpoints.restore_plan import MOST_LISTED, Plan, Preview, Scope
from agents.worktrees.models import Checkpoint, Worktree
from agents.worktrees.submodules.checkout import follow
from tasks.lib import disk, provenance
from tasks.lib.branches import Branches
from tasks.lib.disk import DiskFull
from tasks.lib.errors import Outdated, Refused, find
from tasks.lib.git import ask_git, git, resolve_commit
from tasks.lib.git_errors import failure_behind
from tasks.lib.git_repair import repair_submodules
from tasks.lib.locks import locked
from tasks.lib.text import storable
from tasks.models import Task
from tasks.services.repositories import add_repository, require_in_place
from tasks.services.timeline import record

# The folder is about to go or to be written over, so no file is left out for its size.
WITH_BIG_FILES = (Checkpoint.Reason.REMOVAL, Checkpoint.Reason.BEFORE_JOIN)


class Restored(NamedTuple):
    # Restoring this one undoes it.
    undo: Checkpoint
    preview: Preview


def folder_lock(path: str) -> AbstractContextManager[int]:
    return locked(f"folder-{hashlib.sha256(os.fsencode(path)).hexdigest()[:16]}")


def take_checkpoint(
    path: str, reason: str, task_id: int | None, worktree_id: int | None, also_in: Checkpoint | None = None
) -> Checkpoint:
    """Save the folder as a checkpoint. The files of `also_in` are saved too, even if git now ignores them."""
    with _naming_the_cause(path):
        checkpoint = Checkpoint(task_id=task_id, worktree_id=worktree_id, path=path, reason=reason)
        earlier = _latest_extras(path)
        found = _look_at(checkpoint, also_in, earlier)
        big = [name for name, extra in found.items() if extra.is_big]
        return _save(checkpoint, found, big if reason in WITH_BIG_FILES else extras.first_versions(found, earlier))


def keep_checkpoint(path: str, commit: str, reason: str, task_id: int | None, worktree_id: int | None) -> Checkpoint:
    """Store a commit that `capture` made as a checkpoint."""
    checkpoint = Checkpoint(task_id=task_id, worktree_id=worktree_id, path=path, reason=reason, commit=commit)
    checkpoint.branch = git(path, "branch", "--show-current")
    return _save(checkpoint, {})


def similar_ref(path: str, worktree_id: int | None) -> str:
    """Return the ref of the folder's last checkpoint, or else of its repository's."""
    of_repository = Checkpoint.objects.filter(worktree__repository__worktrees=worktree_id or 0)
    last = Checkpoint.objects.filter(path=path).first() or of_repository.first()
    return last.ref if last else ""


def preview_restore(checkpoint: Checkpoint, everything: bool = False) -> Preview:
    """Return what `restore_checkpoint` would do now."""
    with folder_lock(checkpoint.path), _naming_the_cause(checkpoint.path):
        worktree = Worktree.objects.filter(checkpoints=checkpoint).first()
        _require_restorable(checkpoint, worktree)
        if worktree and _is_gone(worktree):
            return Preview(Scope.WORKTREE, unsaved_files=checkpoint.left_out)
        if worktree:
            require_ours(worktree)
        return _plan(checkpoint, everything, checkpoint.branch).preview


def restore_checkpoint(checkpoint: Checkpoint, everything: bool = False, expected: str = "") -> Restored:
    """Put a folder back as it was, even a worktree that was removed. Other work since stays, unless `everything`.

    `expected` is the fingerprint of the preview that was shown.
    """
    provenance.require_person(_("Only a person can restore a checkpoint."))
    path = checkpoint.path
    with folder_lock(path), _naming_the_cause(path):
        worktree = Worktree.objects.filter(checkpoints=checkpoint).first()
        _require_restorable(checkpoint, worktree)
        signals.folder_needed.send(Checkpoint, path=path)
        if worktree and orphans.is_marked(worktree):
            orphans.put_back(worktree)
        if worktree and _is_gone(worktree):
            restored = _restore_removed(worktree, checkpoint)
        else:
            if worktree:
                require_ours(worktree)
            plan = _plan(checkpoint, everything, checkpoint.branch)
            if expected and expected != plan.preview.fingerprint:
                raise Outdated(_("The files have changed since that was shown. Look again, then restore."))
            if plan.preview.refusal:
                way_on = _("“agentic checkpoint restore %(id)s --all” puts every file back, over that work.")
                raise Refused(f"{plan.preview.refusal} {way_on % {'id': checkpoint.pk}}")
            restored = Restored(_carry_out(plan), plan.preview)
            if worktree:
                follow(path, restored.undo.commit, plan.edits.tree, folders.submodule_sources(worktree))
        message = _("Restored %(name)s to checkpoint %(id)s") % {"name": worktree or path, "id": checkpoint.pk}
        if restored.preview.scope == Scope.TURN:
            message = _("Undid the turn after checkpoint %(id)s, and kept the work since") % {"id": checkpoint.pk}
        facts = {"checkpoint_id": checkpoint.pk, "undo_id": restored.undo.pk}
        with disk.tolerated(), transaction.atomic():  # The files are back, so an error now would be untrue.
            signals.checkpoint_restored.send(Checkpoint, checkpoint=checkpoint, **restored._asdict())
            record("checkpoint_restored", message, checkpoint.task_id, **facts)
    if worktree:
        with disk.tolerated():
            signals.worktree_checked_out.send(Worktree, worktree=worktree)
    return restored


def restore_worktree(worktree: Worktree) -> None:
    """Undo a removal, or bring back a folder that was deleted behind our back."""
    if not worktree.removed_at and os.path.lexists(worktree.path):
        raise Refused(_("The worktree %(branch)s has not been removed.") % {"branch": worktree})
    if orphans.is_marked(worktree):
        _save_orphan(worktree)
    saved = worktree.checkpoints.all()
    if worktree.removed_at:  # A restore that was cut off has saved only the new, empty folder.
        saved = saved.exclude(reason=Checkpoint.Reason.BEFORE_RESTORE, created_at__gte=worktree.removed_at)
    if not (latest := saved.first()):
        raise Refused(_("Nothing was saved of that worktree; create a new one on its branch."))
    restore_checkpoint(latest)
    worktree.refresh_from_db()


def _save_orphan(worktree: Worktree) -> None:
    """Take the checkpoint that an orphaned worktree's removal could not."""
    provenance.require_person(_("Only a person can restore a checkpoint."))
    find(Task, worktree.task_id)
    with folder_lock(worktree.path):
        orphans.put_back(worktree)
        require_ours(worktree)
        if not worktree.is_untrusted:
            take_checkpoint(worktree.path, Checkpoint.Reason.REMOVAL, worktree.task_id, worktree.pk)


def require_idle(path: str, worktree: Worktree | None) -> None:
    # A summary only reads, but its folder must not be taken away from it either.
    if all_runs().active().filter(session__checkout=path).exists():
        raise Refused(_("An agent is working in %(name)s; stop it first.") % {"name": worktree or path})
    if worktree and (process := worktree.processes.holding_up().first()):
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
    top = worktree.repository.path if worktree else content.checkout_of(checkpoint.path)
    if not (worktree or top == checkpoint.path) or not store.has(top, checkpoint.commit):
        raise Refused(_("%(path)s no longer holds that checkpoint.") % {"path": top or checkpoint.path})


@contextmanager
def _naming_the_cause(path: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise failure_behind(error, path) from error


def _latest_extras(path: str) -> extras.Extras:
    return extras.read_list(Checkpoint.objects.filter(path=path).values_list("extras", flat=True).first() or "")


def _look_at(checkpoint: Checkpoint, also_in: Checkpoint | None, earlier: extras.Extras) -> extras.Extras:
    """Fill in the checkpoint's commit and branch. Return the ignored and big files, of which none is stored yet."""
    checkpoint.commit, status = content.capture(checkpoint.path, also_in.commit if also_in else "")
    checkpoint.branch = git(checkpoint.path, "branch", "--show-current")
    also = extras.read_list(also_in.extras) if also_in else {}
    return extras.look_at(checkpoint.path, status.ignored, status.big, earlier, also)


def _save(checkpoint: Checkpoint, found: extras.Extras, in_any_case: Iterable[str] = ()) -> Checkpoint:
    """Store the checkpoint's content and then its row, so that there is no row unless all of it is stored."""
    saved = extras.save(checkpoint.path, found, in_any_case)
    checkpoint.extras = extras.save_list(saved)
    checkpoint.left_out = sorted(storable(path) for path, extra in saved.items() if not extra.digest)[:MOST_LISTED]
    store.keep(checkpoint.path, checkpoint.commit, checkpoint.ref, similar_ref(checkpoint.path, checkpoint.worktree_id))
    checkpoint.save()
    return checkpoint


def _plan(checkpoint: Checkpoint, everything: bool, branch: str) -> Plan:
    present = Checkpoint(task_id=checkpoint.task_id, worktree_id=checkpoint.worktree_id, path=checkpoint.path)
    present.reason = Checkpoint.Reason.BEFORE_RESTORE
    began = time.time_ns()
    plan = Plan(checkpoint, present, _look_at(present, checkpoint, _latest_extras(checkpoint.path)), everything, branch)
    plan.edits.planned_ns = began
    return plan


def _carry_out(plan: Plan) -> Checkpoint:
    """Save all that the plan displaces, then apply it. Return the checkpoint that undoes it."""
    folder = plan.folder
    edits.require_unlocked(folder)
    displaced = edits.displaced_by(folder, plan.edits)
    in_tree = set(git(folder, "ls-tree", "-r", "-z", "--name-only", plan.now.files).split("\0"))
    outside = [path for path in displaced if path not in in_tree or path in plan.present_extras]
    undo = _save(plan.present, plan.present_extras, outside)
    try:
        edits.carry_out(folder, plan.edits)
    except edits.HalfDone as cause:
        message = _("The restore stopped halfway: %(cause)s Checkpoint %(id)s has the files as they were.")
        raise Refused(message % {"cause": cause, "id": undo.pk}) from cause
    except Refused as cause:
        undo.delete()
        kind = DiskFull if isinstance(cause, DiskFull) else Refused
        raise kind(_("Nothing was restored: %(cause)s") % {"cause": cause}) from cause
    return undo


def _is_gone(worktree: Worktree) -> bool:
    return bool(worktree.removed_at) or not os.path.lexists(worktree.path)


def _restore_removed(worktree: Worktree, checkpoint: Checkpoint) -> Restored:
    had_folder, old_branches = os.path.lexists(worktree.path), Branches(worktree.repository.path).local
    has_trash = bool(worktree.trash_path) and os.path.isdir(os.path.join(worktree.trash_path, "files"))
    branch = _bring_back(worktree, checkpoint)
    require_ours(worktree)
    recovered = contextlib.ExitStack()
    try:
        plan = _plan(checkpoint, everything=True, branch=branch or "")
        if branch is None:
            plan.edits = edits.Edits(plan.now.files, [], [], plan.edits.extras)
        # The trash gives an ignored folder back whole, and only where there is none.
        later = {path for path, extra in plan.edits.extras.items() if has_trash and not extra.is_big}
        plan.edits.extras = {path: extra for path, extra in plan.edits.extras.items() if path not in later}
        undo = _carry_out(plan)
        _reopen(worktree, had_folder, "HEAD" if branch is None else checkpoint.commit, recovered)
    except (Refused, OSError, DatabaseError):
        if not had_folder:
            recovered.close()  # If that fails, the folder stays, since it has what the trash had.
            folders.discard(worktree)
            if worktree.branch not in old_branches:
                ask_git(worktree.repository.path, "branch", "--delete", "--force", worktree.branch)
        raise
    folders.delete_trash(worktree)
    if later:
        plan = _plan(checkpoint, everything=True, branch=branch or "")
        if differing := {path: extra for path, extra in plan.edits.extras.items() if path in later}:
            plan.edits = edits.Edits(plan.now.files, [], [], differing)
            undo = _carry_out(plan)
    return Restored(undo, Preview(Scope.WORKTREE, unsaved_files=checkpoint.left_out))


def _bring_back(worktree: Worktree, checkpoint: Checkpoint) -> str | None:
    """Make the worktree's folder again. Return the branch to restore onto, or None if it is right as it is.

    A branch that has moved on meanwhile, or is checked out elsewhere, is left alone.
    """
    if Worktree.objects.active().filter(path=worktree.path).exclude(pk=worktree.pk).exists():
        raise Refused(_("A newer worktree is at %(path)s; remove it first.") % {"path": worktree.path})
    top, branch = worktree.repository.path, checkpoint.branch
    if worktree.repository.removed_at:
        add_repository(top)
    if folders.is_ours(worktree):
        return branch  # An earlier removal or restore was cut off midway.
    folders.forget(worktree)
    head, tip = content.head_of(top, checkpoint.commit), resolve_commit(top, f"refs/heads/{branch}")
    if not store.has_history(top, head):  # The files then come back on top of what the repository has now.
        head = tip or git(top, "rev-parse", "HEAD")
    store.hand_over(top, head)
    if not branch:
        worktree.warning = folders.add(worktree, "--detach", head)
        return branch
    is_free = tip and not folders.checked_out_at(top, branch)
    had_no_work = checkpoint.reason == Checkpoint.Reason.REMOVAL and content.is_clean(top, checkpoint.commit)
    if is_free and (tip == head or had_no_work):
        worktree.warning = folders.add(worktree, branch)
        return branch if tip == head else None
    worktree.branch = Branches(top).unused(f"{branch}-restored" if tip else branch)
    worktree.warning = folders.add(worktree, "-b", worktree.branch, head)
    return worktree.branch


def _reopen(worktree: Worktree, had_folder: bool, tree: str, recovered: contextlib.ExitStack) -> None:
    has_its_files = folders.recover_from_trash(worktree, recovered) or had_folder
    repair_submodules(worktree.path)
    lost = folders.not_recovered(worktree, has_its_files)
    warnings = [worktree.warning * (not had_folder), lost, folders.fill_submodules(worktree, tree)]
    if not has_its_files:
        warnings.append(folders.announce_filled(worktree, is_restored=True))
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
