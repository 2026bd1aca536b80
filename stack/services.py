"""Services that change the focus stack. Every open task is on it, unless it was taken off by hand."""

from typing import Unpack

from django.db import transaction
from django.db.models import F, Q
from django.utils import timezone
from django.utils.translation import gettext as _

from stack.models import StackEntry
from tasks.lib import provenance
from tasks.lib.errors import Refused, find
from tasks.models import Snapshot, Status, Task
from tasks.parsing.choices import one_of
from tasks.services.creation import NewTask, create_task
from tasks.services.done_rule import expire_stale_passes
from tasks.services.restructure import update_tasks
from tasks.services.tasks import update_task
from tasks.services.timeline import record
from tasks.snapshots.restore import restore_snapshot

GAP = 2**20
LAST = 2**31
PLACES = {"top": 0, "next": 1, "last": LAST}
Left = StackEntry.Left


def follow_tasks(task_ids: list[int]) -> None:
    """Take closed tasks off the stack, and add new and reopened ones at the bottom.

    A restored one has its old place.
    """
    facts = ("pk", "resolution", "deleted_at", "stack_entry__left_because")
    joining, has_changed = [], False
    for pk, resolution, deleted_at, left in (
        Task.with_deleted.filter(pk__in=task_ids).order_by("-pk").values_list(*facts)
    ):
        entry = StackEntry.objects.filter(task_id=pk)
        if resolution or deleted_at:
            because = Left.CLOSED if resolution else Left.DELETED
            if left == "":
                has_changed = bool(entry.update(left_at=timezone.now(), left_because=because))
            elif left and left != because and resolution:
                entry.update(left_because=because)
        elif left in (None, Left.CLOSED):
            joining.append(pk)
        elif left == Left.DELETED:
            has_changed = bool(entry.update(left_at=None, left_because=""))
    if joining:
        bottom = StackEntry.objects.stacked().values_list("rank", flat=True).last()
        has_changed |= bottom is None
        entries = [StackEntry(task_id=pk, rank=(bottom or 0) + GAP * place) for place, pk in enumerate(joining, 1)]
        again = ["rank", "left_at", "left_because"]
        StackEntry.objects.bulk_create(entries, update_conflicts=True, unique_fields=["task"], update_fields=again)
    if has_changed:
        _hand_over_clock()


@transaction.atomic
def push(task: Task, place: str = "top") -> StackEntry:
    """Put a task on the stack at `place`. A task that is on it already moves there."""
    _require_person()
    position = PLACES[one_of(list(PLACES), place, _("Position"))]
    if find(Task, task.pk).resolution:
        raise Refused(_("Task %(id)s is closed; reopen it to bring it back.") % {"id": task.pk})
    entry = StackEntry.objects.get_or_create(task=task, defaults={"rank": 0})[0]
    _put(entry, position)
    record("stack_pushed", _("Pushed it onto the stack"), task.pk, position=place)
    return entry


@transaction.atomic
def push_new(place: str, **fields: Unpack[NewTask]) -> StackEntry:
    return push(create_task(**fields), place)


@transaction.atomic
def move(entry: StackEntry, position: int) -> None:
    """Move an entry to a position, where 0 makes it current. A position past either end is that end."""
    _require_stacked(entry)
    _put(entry, min(max(position, 0), LAST))
    record("stack_moved", _("Moved #%(id)s on the stack") % {"id": entry.task_id}, entry_id=entry.pk)


def position_of(entry: StackEntry) -> int:
    return StackEntry.objects.stacked().filter(_up_to(entry)).count() - 1


@transaction.atomic
def move_by(entry: StackEntry, steps: int) -> None:
    _require_stacked(entry)
    move(entry, position_of(entry) + steps)


@transaction.atomic
def move_beside(entry: StackEntry, other: StackEntry, below: bool) -> None:
    """Move an entry above or below another. Pages use this, as their positions may be filtered or out of date."""
    _require_stacked(other)
    move(entry, StackEntry.objects.stacked().filter(_up_to(other)).exclude(pk=entry.pk).count() - 1 + below)


def pop(force: bool = False) -> Task | None:
    """Mark the current task done. That takes `force` while one of its checks is unmet."""
    _require_person()
    expire_stale_passes(list(StackEntry.objects.stacked().values_list("task_id", flat=True)[:1]))
    with transaction.atomic():
        if not (entry := StackEntry.objects.stacked().first()):
            return None
        record("stack_popped", _("Popped it off the stack"), entry.task_id)
        return update_task(entry.task, status=Status.DONE, force=force)


def close(entry: StackEntry, status: str, force: bool = False) -> Snapshot:
    """Mark an entry's task as done or cancelled. Return the snapshot with which `reopen` undoes that."""
    _require_stacked(entry)
    return update_tasks([entry.task_id], status=status, force=force)


def reopen(entry: StackEntry, snapshot: Snapshot, position: int) -> None:
    """Undo `close`, and give the entry the position that it had."""
    restore_snapshot(snapshot)
    move(entry, position)


@transaction.atomic
def remove(entry: StackEntry) -> None:
    """Take an entry off the stack. The task stays as it is, and a push brings it back."""
    _require_stacked(entry)
    StackEntry.objects.filter(pk=entry.pk).update(left_at=timezone.now(), left_because=Left.REMOVED)
    _hand_over_clock()
    record("stack_removed", _("Took it off the stack"), entry.task_id)


@transaction.atomic
def put_back(entry: StackEntry) -> None:
    """Undo a removal, and give the entry its old place."""
    _require_person()
    if StackEntry.objects.filter(pk=entry.pk, left_because=Left.REMOVED, task__deleted_at=None).update(
        left_at=None, left_because=""
    ):
        _hand_over_clock()
        record("stack_pushed", _("Put it back on the stack"), entry.task_id)


def _put(entry: StackEntry, position: int) -> None:
    others = StackEntry.objects.stacked().exclude(pk=entry.pk)
    pair = list(others[max(position - 1, 0) : position + 1]) if position < LAST else []
    if position == 0:
        rank = pair[0].rank - GAP if pair else 0
    elif len(pair) < 2:
        rank = (others.values_list("rank", flat=True).last() or 0) + GAP
    else:
        above, below = pair
        if below.rank - above.rank < 2:  # No room is left between them, so the ones above move up.
            others.filter(_up_to(above)).update(rank=F("rank") - GAP)
            above.rank -= GAP
        rank = (above.rank + below.rank) // 2
    StackEntry.objects.filter(pk=entry.pk).update(rank=rank, left_at=None, left_because="")
    _hand_over_clock()


def _up_to(entry: StackEntry) -> Q:
    return Q(rank__lt=entry.rank) | Q(rank=entry.rank, pk__lte=entry.pk)


def _hand_over_clock() -> None:
    """Stop the clock of the entry that has left the top, and start that of the new one."""
    now, top = timezone.now(), StackEntry.objects.stacked().first()
    for entry in StackEntry.objects.filter(current_since__isnull=False).exclude(pk=top.pk if top else 0).order_by():
        entry.time_before, entry.current_since, entry.stopped_at = entry.duration, None, now
        entry.save()
    if top and not top.current_since:
        top.current_since, top.started_at, top.execution_count = now, top.started_at or now, top.execution_count + 1
        top.save()


def _require_stacked(entry: StackEntry) -> None:
    _require_person()
    entry.refresh_from_db()
    if entry.left_at:
        raise Refused(_("Task %(id)s is no longer on the stack; push it again.") % {"id": entry.task_id})


def _require_person() -> None:
    provenance.require_person(_("Only a person can change their stack."))
