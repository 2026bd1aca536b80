"""A checkpoint before and after each turn, and the files that differ between them."""

import os
from collections.abc import Iterator

from django.utils.translation import gettext as _

from agents.runs.models import Run, RunEvent
from agents.runs.transcript import Transcript
from agents.worktrees.checkpoints import content, extras, store
from agents.worktrees.checkpoints.services import folder_lock, take_checkpoint
from agents.worktrees.commits import some_of
from agents.worktrees.models import Checkpoint
from tasks.lib.errors import Refused
from tasks.lib.git import GitError
from tasks.lib.text import storable

FILES_KEPT = 200
keeps_agents = True


def begin(run: Run, transcript: Transcript) -> None:
    """Save the checkpoint before a turn. If that fails the agent does not start, unless the folder has no git."""
    if not run.writes or run.before_id or not os.path.isdir(run.session.cwd):
        return
    if not run.session.checkout:
        transcript.add(
            RunEvent.Type.WARNING, _("This folder is not in a git repository, so the turn cannot be undone.")
        )
        return
    try:
        run.before = _checkpoint(run, Checkpoint.Reason.BEFORE_TURN)
    except GitError as error:
        raise Refused(
            _("The agent was not started, as no checkpoint could be saved: %(cause)s") % {"cause": error}
        ) from None
    run.this_attempt().update(before=run.before)
    if run.before.left_out:
        warning = _("Too big to save again, so a restore cannot undo what this turn does to it: %(paths)s")
        transcript.add(RunEvent.Type.WARNING, warning % {"paths": some_of(run.before.left_out)})


def end(run: Run, transcript: Transcript) -> None:
    try:
        save_after(run)
    except GitError as error:
        transcript.add(
            RunEvent.Type.WARNING, _("No checkpoint could be saved after this turn: %(cause)s") % {"cause": error}
        )
        transcript.flush()


def save_after(run: Run) -> None:
    if run.before and run.this_attempt().exists():
        run.this_attempt().update(**_outcome(run.before, _checkpoint(run, Checkpoint.Reason.AFTER_TURN)))


def end_after_crash(run_id: int) -> None:
    """Save the last checkpoint of a turn that was cut off. A run that goes on replaces it with its own."""
    run = Run.objects.with_session().get(pk=run_id)
    if run.before:
        later = Checkpoint.objects.filter(path=run.before.path, pk__gt=run.after_id or run.before.pk).last()
        outcome = _outcome(run.before, later or _checkpoint(run, Checkpoint.Reason.AFTER_TURN))
        Run.objects.filter(pk=run.pk, after=run.after).update(**outcome)


def _checkpoint(run: Run, reason: str) -> Checkpoint:
    with folder_lock(run.session.checkout):
        return take_checkpoint(run.session.checkout, reason, run.task_id, run.session.worktree_id, run.before)


def _outcome(before: Checkpoint, after: Checkpoint) -> dict[str, object]:
    old, new = extras.read_list(before.extras), extras.read_list(after.extras)
    outside = {storable(path) for path in old} | {storable(path) for path, extra in new.items() if extra.is_big}
    in_git = content.changed_files(after.path, before.commit, after.commit)
    files = [each for each in in_git if each["path"] not in outside]
    others = list(_changed_extras(before, old, new))
    listed = files[: FILES_KEPT - len(others[: FILES_KEPT // 2])] + others  # Neither kind crowds the other out.
    return {"after": after, "changed_files": listed[:FILES_KEPT], "changed_count": len(files) + len(others)}


def _changed_extras(before: Checkpoint, old: extras.Extras, new: extras.Extras) -> Iterator[dict[str, object]]:
    """Yield the changed ignored and big files. Only their names are told, since one may be a secret."""
    for path in sorted(old.keys() | {path for path, extra in new.items() if extra.is_big}):
        then, now = old.get(path), new.get(path)
        if extras.is_same(then, now):
            continue
        is_new = not then and not store.has(before.path, f"{before.commit}:{path}")
        yield {
            "path": storable(path),
            "change": "added" if is_new else "modified" if now else "deleted",
            "added": None,
            "removed": None,
            "kind": "big" if any(each and each.is_big for each in (then, now)) else "ignored",
            "can_come_back": not then or bool(then.digest),
        }
