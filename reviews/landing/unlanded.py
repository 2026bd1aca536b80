"""Finds work that is not on its base where no open task's diff would show it, and keeps a note of it for the inbox."""

import contextlib
import os
import time

from django.core.cache import cache
from django.db import DatabaseError, transaction
from django.db.models import Q, QuerySet
from django.utils.translation import gettext as _

from agents.worktrees.bases import Base
from agents.worktrees.checkpoints.content import changes_between
from agents.worktrees.commits import is_ancestor, some_of, tree_of
from agents.worktrees.models import Worktree
from agents.worktrees.services import HasUnlandedWork
from reviews.diffs.work import Work
from reviews.landing.models import Landing, UnlandedWork
from reviews.landing.scratch import approved_work
from reviews.landing.worktree_sync import lacks_reverted_work, try_to_catch_up
from reviews.verification.submodules import unseen_work
from tasks import inbox
from tasks.lib import disk
from tasks.lib.errors import Refused
from tasks.lib.git import ask_git
from tasks.lib.text import storable
from tasks.models import Task
from tasks.services.timeline import record

# What one listing of the inbox spends on git. The next goes on with those that it did not get to.
LISTING_SECONDS = 0.2
LOOKED_AT = "unlanded-work-looked-at"


def require_landed(worktree: Worktree) -> None:
    if found := _find(worktree):
        _store(worktree, found)
        raise HasUnlandedWork(_("%(reason)s So the worktree was kept.") % {"reason": found.reason})


def note_checked_out(worktree_id: int) -> None:
    """Give a new or restored worktree the work that was reverted meanwhile."""
    try_to_catch_up(worktree_id)
    worktree = Worktree.objects.get(pk=worktree_id)
    if lacks_reverted_work(worktree):
        look_at(worktree)
    look_at_task(worktree.task_id)


def has_unlanded_work(task: Task) -> bool:
    look_at_task(task.pk)
    return UnlandedWork.objects.filter(worktree__task=task, worktree__removed_at=None).exists()


def look_at(worktree: Worktree) -> None:
    _store(worktree, _find(worktree))


def look_at_task(task_id: int) -> None:
    for worktree in _watched().filter(task=task_id):
        look_at(worktree)


def look_at_some() -> None:
    """Examine a few worktrees for unlanded work: first those never examined, then those examined longest ago."""
    deadline, earlier = time.monotonic() + LISTING_SECONDS, cache.get(LOOKED_AT, {})
    worktrees = list(_watched().filter(removed_at=None))
    looked_at = {each.path: earlier.get(each.path, 0) for each in worktrees}
    for worktree in sorted(worktrees, key=lambda each: looked_at[each.path]):
        look_at(worktree)
        looked_at[worktree.path] = time.time()
        if time.monotonic() > deadline:
            break
    cache.set(LOOKED_AT, looked_at, None)


def _watched() -> QuerySet[Worktree]:
    of_closed_task = Q(removed_at=None) & ~Q(task__resolution="")
    worktrees = Worktree.objects.filter(of_closed_task | Q(unlanded_work__isnull=False), task__deleted_at=None)
    return worktrees.select_related("repository")


def _find(worktree: Worktree) -> UnlandedWork | None:
    """Return an unsaved note of the worktree's unlanded work, or of why git cannot tell. None if all has landed."""
    if worktree.removed_at:
        return UnlandedWork(worktree=worktree, is_reverted=True) if _was_reverted_since_removal(worktree) else None
    if worktree.is_untrusted or not os.path.lexists(worktree.path):
        return None
    try:
        with disk.naming(worktree.path):
            work = Work.of(worktree)
            if lacks_reverted_work(worktree):
                return UnlandedWork(worktree=worktree, is_reverted=True)
            paths = [*_unlanded_paths(work), *unseen_work(worktree.path, work.tree)]
    except Refused as cause:
        return UnlandedWork(worktree=worktree, error=storable(str(cause)))
    return UnlandedWork(worktree=worktree, tree=work.tree, paths=some_of(paths)) if paths else None


def _was_reverted_since_removal(worktree: Worktree) -> bool:
    last = worktree.landing_parts.filter(is_landed=True).select_related("landing").last()
    successors = worktree.task.worktrees.filter(repository=worktree.repository_id, branch=worktree.branch)
    return bool(last and last.landing.kind == Landing.Kind.REVERT) and not successors.filter(pk__gt=worktree.pk)


def _unlanded_paths(work: Work) -> list[str]:
    """List the paths whose content has not landed. Work that was squashed by hand or merged remotely has landed."""
    store, fork = work.store, work.fork_point()
    if work.tree == tree_of(store, fork):
        return []
    tips = Base.of(work.worktree).tips
    if _was_handed_over(work, tips):
        return []
    if any(work.merged_with(tip) == (tree_of(store, tip), []) for tip in dict.fromkeys(tips)):
        return []
    return list(changes_between(store, fork, work.tree)) or [_("a submodule")]


def _was_handed_over(work: Work, tips: list[str]) -> bool:
    """Return whether exactly these files have landed or are in a pull request, whatever the base did since."""
    parts = work.worktree.landing_parts.filter(Q(is_landed=True) | Q(pull_request__state__in=["OPEN", "MERGED"]))
    part = parts.select_related("checkpoint", "worktree__repository").last()
    if not part or not part.checkpoint:
        return False
    if part.is_landed and not any(is_ancestor(work.store, part.result, tip) for tip in tips):
        return False
    result = part.result and ask_git(work.store, "rev-parse", "--verify", f"{part.result}^{{tree}}")
    return work.tree in (result, approved_work(part).tree)


def _store(worktree: Worktree, found: UnlandedWork | None) -> None:
    """Save or delete the note. Other work gets a new row, so that the dismissal of the old one does not hide it."""
    stored = UnlandedWork.objects.filter(worktree=worktree)
    wanted = [(found.tree, found.paths, found.is_reverted, found.error)] if found else []
    if list(stored.values_list("tree", "paths", "is_reverted", "error")) != wanted:
        with contextlib.suppress(DatabaseError), transaction.atomic():  # Pages must still open when the disk is full.
            stored.delete()
            if found:
                found.save()
            record(inbox.CHANGED, _("Read the changes of %(branch)s") % {"branch": worktree})
