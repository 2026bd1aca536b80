"""Keeps a note of each open worktree's change and of how it stands against its base, so that no list calls git."""

import contextlib
import time
from collections.abc import Iterable
from datetime import timedelta

from django.core.cache import cache
from django.db import DatabaseError, transaction
from django.db.models import Exists, OuterRef, QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from agents.runs.models import Run
from agents.worktrees.bases import Base
from agents.worktrees.checkpoints.content import changed_files
from agents.worktrees.checkpoints.services import folder_lock
from agents.worktrees.commits import some_of
from agents.worktrees.models import Worktree
from reviews.diffs.work import Work
from reviews.landing.models import Landing, WorkSummary
from reviews.landing.standing import commits_behind
from tasks import inbox
from tasks.lib.errors import Refused
from tasks.lib.locks import locked_if_free
from tasks.models import Dismissal, Status
from tasks.models.task import is_in_flight
from tasks.services.timeline import record

# The name of the inbox's kind.
CONFLICT = "conflict"
LOCK, RESTING = "work-summaries", "work-summaries-resting"
# Edits by hand and a base that moves leave no trace in the database, so each worktree is also read again in turn.
OLD = timedelta(seconds=30)
SLICE_SECONDS = 0.2
# After a slice of those, it rests this many times as long.
REST_FACTOR = 20


def outdated() -> QuerySet[Worktree]:
    """Return the idle worktrees that have no note, or that a turn, an edit, a restore or an update has changed."""
    return _idle().filter(~Exists(WorkSummary.objects.current().filter(worktree=OuterRef("pk"))))


def is_due() -> bool:
    if Landing.objects.in_line().exists():  # People wait for those, and each moves the base again.
        return False
    return outdated().exists() or (not cache.get(RESTING) and _old().exists())


def keep_up() -> None:
    """Read the outdated worktrees, and then some of those that were read longest ago."""
    with locked_if_free(LOCK) as is_ours:
        if is_ours:
            _read_for_a_while(outdated(), 5 * SLICE_SECONDS)
        if is_ours and not cache.get(RESTING):
            cache.set(RESTING, True, REST_FACTOR * _read_for_a_while(_old(), SLICE_SECONDS))


def refresh_for_the_inbox() -> None:
    """Also read the work that would be approved with no landing, in case it has been edited since."""
    unchanged = _idle().filter(task__status=Status.IN_REVIEW, summary__files=0)
    _read_for_a_while([*outdated()[:50], *unchanged[:50]], SLICE_SECONDS)


def refresh_task(task_id: int) -> None:
    for worktree in _idle().filter(task=task_id):
        _read(worktree)


def _idle() -> QuerySet[Worktree]:
    at_work = Run.objects.active().writing().filter(task=OuterRef("task"))
    own = Worktree.objects.active().filter(is_in_flight("task"), ~Exists(at_work), is_side=False, is_untrusted=False)
    return own.select_related("repository", "task").defer("task__description")


def _old() -> QuerySet[Worktree]:
    return _idle().filter(summary__read_at__lt=timezone.now() - OLD).order_by("summary__read_at")


def _read_for_a_while(worktrees: Iterable[Worktree], seconds: float) -> float:
    began = time.monotonic()
    for worktree in worktrees:
        _read(worktree)
        if time.monotonic() > began + seconds:
            break
    return time.monotonic() - began


def _read(worktree: Worktree) -> None:
    read_at = timezone.now()
    with folder_lock(worktree.path):  # A change whose checkpoint is older than this note has ended now.
        pass
    try:
        found = _summary_of(Work.of(worktree))
    except Refused:  # The worktree's own panel says what is wrong with it.
        found = WorkSummary(worktree=worktree)
    found.read_at = read_at
    with contextlib.suppress(DatabaseError), transaction.atomic():  # Pages must still open when the disk is full.
        old = WorkSummary.objects.filter(worktree=worktree).first()
        if old and old.read_at > read_at:
            return
        was_current = WorkSummary.objects.current().filter(worktree=worktree).exists()
        found.save()
        if old and old.conflicts != found.conflicts:  # Only the conflict that was seen stays dismissed.
            Dismissal.objects.filter(kind=CONFLICT, object_id=worktree.pk).delete()
        if not (was_current and old and old.facts == found.facts):
            record(inbox.CHANGED, _("Read the changes of %(branch)s") % {"branch": worktree})


def _summary_of(work: Work) -> WorkSummary:
    worktree, base = work.worktree, Base.of(work.worktree)
    files = changed_files(work.store, work.fork_point(), work.tree)
    added, removed = (sum(n for each in files if isinstance(n := each[name], int)) for name in ("added", "removed"))
    # The base lacks what a stacked task's change is made to, until the tasks below it have landed.
    behind = 0 if worktree.task.open_blockers and work.stack_base() else commits_behind(worktree, base)
    conflicts = some_of(work.merged_with(base.tip)[1]) if behind and files else ""
    counts = {"files": len(files), "added": added, "removed": removed, "behind": behind}
    return WorkSummary(worktree=worktree, base=base.name_of(base.tip), conflicts=conflicts, **counts)
