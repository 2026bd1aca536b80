"""Changes a worktree's commits, index and files together, behind a checkpoint. What was not committed stays so."""

import time
from collections.abc import Callable

from django.db import transaction
from django.utils.translation import gettext as _

from agents.signals import folder_needed
from agents.worktrees import folders
from agents.worktrees.checkpoints import content, edits
from agents.worktrees.checkpoints.services import folder_lock, require_idle, take_checkpoint
from agents.worktrees.commits import is_ancestor, merged, plain_commit, some_of, throwaway_commit
from agents.worktrees.models import Checkpoint, Worktree
from agents.worktrees.submodules import checkout
from reviews.diffs.work import Work
from reviews.landing import obstacles
from tasks.lib import disk
from tasks.lib.errors import Refused
from tasks.services.timeline import record


def change_worktree(worktree: Worktree, plan: Callable[[content.Content], content.Content], message: str) -> Checkpoint:
    """Give the worktree the content that `plan` makes of its present one. Return the checkpoint before that."""
    path = worktree.path
    with folder_lock(path), disk.naming(path):
        require_idle(path, worktree)
        obstacles.require_no_operation(path)
        folder_needed.send(Worktree, path=path)
        began = time.time_ns()
        before = take_checkpoint(path, Checkpoint.Reason.BEFORE_SYNC, worktree.task_id, worktree.pk)
        new = plan(old := content.content_of(path, before.commit))
        if in_the_way := obstacles.untracked_in_the_way(path, content.changes_between(path, old.files, new.files)):
            raise Refused(_("%(path)s is in the way; move it and try again.") % {"path": some_of(sorted(in_the_way))})
        changes = edits.edits_between(path, old.files, new.files)
        changes.staged, changes.head, changes.planned_ns = new.staged, new.head, began
        changes.move_head = ("update-ref", "-m", f"agentic: {message}", "HEAD", new.head, old.head)
        edits.carry_out(path, changes)
        checkout.follow(path, old.files, new.files, folders.submodule_sources(worktree))
    with transaction.atomic():
        record("worktree_synced", message, worktree.task_id, worktree_id=worktree.pk, undo_id=before.pk)
    return before


def merged_content(worktree: Worktree, old: content.Content, name: str, tip: str, is_base: bool) -> content.Content:
    """Merge `tip` into the commits, the index and the files, each by itself. Raise `Conflicted` if that fails."""
    store, work = worktree.repository.path, Work(worktree, old.head, old.files)
    is_own_change_only = is_base and not work.stack_base()  # A stacked worktree keeps the work below it.

    def merge(commit: str) -> tuple[str, list[str]]:
        return work.merged_with(tip, commit) if is_own_change_only else merged(store, tip, commit)

    (files, conflicts), (committed, more) = merge(work.as_commit()), merge(old.head)
    if conflicts or more:
        raise obstacles.Conflicted(name, conflicts or more)
    staged, half_staged = merge(throwaway_commit(store, old.staged, old.head))
    if not is_ancestor(store, old.head, head := tip):
        obstacles.require_identity(store)
        head = plain_commit(store, committed, f"Merge {name} into {worktree.branch}", old.head, tip)
    return content.Content(head=head, staged=files if half_staged else staged, files=files)
