"""Notes on runs what a restore did to them, so that the transcript can show it."""

from datetime import datetime

from django.utils import timezone

from agents.runs.models import NOT_YET, Run
from agents.worktrees.checkpoints.restore_plan import MOST_LISTED, Preview, Scope
from agents.worktrees.models import Checkpoint


def note_restore(checkpoint: Checkpoint, undo: Checkpoint, preview: Preview) -> None:
    """Mark the turns that the restore undid or brought back, and leave a mark after the conversation's last turn."""
    now = timezone.now()
    turns = Run.objects.filter(
        before__path=checkpoint.path, before__worktree=checkpoint.worktree_id, changed_count__gt=0
    ).only("before", "changed_files", "changed_count", "undo_times")
    changed = [run for run in turns.iterator() if _is_undone_by(run, checkpoint, preview) != run.is_undone]
    for run in changed:
        run.undo_times.append(now.isoformat())
    Run.objects.bulk_update(changed, ["undo_times"], batch_size=200)
    # A removed worktree that comes back as it was changes nothing in the conversation.
    if changed or preview.scope != Scope.WORKTREE:
        _leave_mark(checkpoint, undo, now, changed)


def _is_undone_by(run: Run, checkpoint: Checkpoint, preview: Preview) -> bool:
    """Return whether the turn's changes are gone once the checkpoint is restored."""
    if preview.scope == Scope.TURN:
        return run.is_undone or run.before_id == checkpoint.pk
    if (run.before_id or 0) < checkpoint.pk:
        return run.was_undone_at(checkpoint.created_at)
    if preview.scope != Scope.UNCOMMITTED:
        return True
    # Later commits stay, and with them any turn that they took in.
    paths = {each["path"] for each in run.changed_files}
    is_all_listed = len(preview.kept_files) < MOST_LISTED and len(paths) == run.changed_count
    return run.is_undone or (is_all_listed and paths.isdisjoint(preview.kept_files))


def _leave_mark(checkpoint: Checkpoint, undo: Checkpoint, now: datetime, changed: list[Run]) -> None:
    begun = Run.objects.chats().filter(task=checkpoint.task_id, turn_at__lt=NOT_YET).only("restores")
    if last := (begun if checkpoint.task_id else begun.filter(session__checkout=checkpoint.path)).first():
        undone = sum(run.is_undone for run in changed)
        mark = {"at": now.isoformat(), "undo_id": undo.pk, "undone": undone, "brought_back": len(changed) - undone}
        Run.objects.filter(pk=last.pk).update(restores=[*last.restores, mark])
