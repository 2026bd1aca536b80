"""Restores a snapshot. The restore has a snapshot of its own, so nothing is destroyed."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import product

from django.db import transaction
from django.utils.translation import gettext as _

from tasks import signals
from tasks.lib import provenance
from tasks.lib.errors import Refused
from tasks.lib.json_types import JsonObject
from tasks.lib.locks import locked
from tasks.models import Snapshot, Status, Task
from tasks.services.deletion import hide, unhide
from tasks.services.dependencies import require_no_cycle
from tasks.services.done_rule import unmet_checks
from tasks.services.status import one_change, settle
from tasks.services.timeline import record
from tasks.snapshots.create import pack, unpack
from tasks.snapshots.parts import IS_DELETED, PARTS, Absent, State, read_states

BATCH = 100


@dataclass
class Difference:
    task_id: int
    title: str
    now: State
    # What a restore would write: a key's value, or `Absent`.
    writes: State
    # Keys that were edited again after the operation, and stay.
    kept: list[str]
    # Keys that were made after a snapshot taken by hand, and stay.
    added: list[str]
    # What cannot go back, in words.
    skipped: list[str]

    @property
    def changes(self) -> list[JsonObject]:
        return [
            {"key": key.removeprefix("field:"), "now": self.now.get(key), "then": None if value is Absent else value}
            for key, value in self.writes.items()
        ]


@dataclass
class Restored:
    undo: Snapshot
    # What could not go back, in words.
    skipped: list[str] = field(default_factory=list)


def differences(snapshot: Snapshot) -> Iterator[Difference]:
    """Yield what a restore would change in each task.

    A snapshot taken by hand brings back what it holds. An operation's undoes that operation, but for later edits.
    """
    for pk in snapshot.chunks.values_list("pk", flat=True):
        before, after = unpack(snapshot.chunks.get(pk=pk))
        for task_id, now in read_states(list(before)).items():
            then, left = before[task_id], after[task_id] if after else now
            # A field that tasks have gained since the snapshot stays as it is.
            left = {key: value for key, value in left.items() if key in then or not key.startswith("field:")}
            keys = [key for key in then | left if then.get(key, Absent) != left.get(key, Absent)]
            keys = [key for key in keys if then.get(key, Absent) != now.get(key, Absent)]
            kept = [key for key in keys if now.get(key, Absent) != left.get(key, Absent)]
            added = [key for key in keys if not after and key not in then and PARTS[key.partition(":")[0]].keeps_new]
            if keys:
                staying = {*kept, *added}
                writes = {key: then.get(key, Absent) for key in keys if key not in staying}
                skipped = _drop_impossible(task_id, writes, only_adds_links=not after)
                yield Difference(task_id, now["field:title"], now, writes, kept, added, skipped)


def _drop_impossible(task_id: int, writes: State, only_adds_links: bool) -> list[str]:
    """Take out the writes that are bound to be refused, and return why."""
    causes = []
    for key, value in list(writes.items()):
        prefix, _colon, name = key.partition(":")
        try:
            if check := PARTS[prefix].check:
                check(task_id, name, value)
            if prefix == "waits_on" and only_adds_links:  # Else a link that goes first may open the cycle.
                require_no_cycle(int(name), task_id)
        except Refused as refusal:
            causes.append(f"#{task_id}: {refusal}")
            del writes[key]
    return causes


def restore_snapshot(snapshot: Snapshot) -> Restored:
    provenance.require_person(_("Only a person can restore a snapshot."))
    with locked("snapshots"):
        found = list(differences(snapshot))
        plan = [each for each in found if each.writes]
        skipped = [cause for each in found for cause in each.skipped]
        if not plan and not skipped:
            raise Refused(
                _("Nothing is left to restore: the tasks are as in the snapshot, or were edited again since.")
            )
        label = _("Restored snapshot %(id)s") % {"id": snapshot.pk}
        outcome = Restored(Snapshot.objects.create(reason=Snapshot.Reason.RESTORE, label=label))
        outcome.skipped = skipped + [
            _("#%(id)s keeps its newer %(keys)s.")
            % {"id": each.task_id, "keys": ", ".join(key.removeprefix("field:") for key in each.kept)}
            for each in found
            if each.kept
        ]
        batches = [plan[start : start + BATCH] for start in range(0, len(plan), BATCH)]
        # Saved first, so that even a restore that is cut off can be undone.
        chunks = [
            outcome.undo.chunks.create(before=pack({each.task_id: each.now for each in batch})) for batch in batches
        ]
        outcome.undo.task_count = len(plan)
        outcome.undo.save()
        try:
            _carry_out(batches, outcome, snapshot)
        finally:
            for chunk, batch in zip(chunks, batches, strict=True):
                chunk.after = pack(read_states([each.task_id for each in batch]))
                chunk.save()
    return outcome


def _carry_out(batches: list[list[Difference]], outcome: Restored, snapshot: Snapshot) -> None:
    """Write the differences. Removals come first, so that no link that is about to go looks like part of a cycle."""

    def take_away(task: Task, each: Difference) -> None:
        _write(task, {key: value for key, value in each.writes.items() if value is Absent}, outcome)

    def bring_back(task: Task, each: Difference) -> None:
        if each.writes.get(IS_DELETED) is False:
            unhide(task)

    def put_back(task: Task, each: Difference) -> None:
        writes = {key: value for key, value in each.writes.items() if value is not Absent and key != IS_DELETED}
        _write(task, writes, outcome)
        changes = {change["key"]: {"from": change["now"], "to": change["then"]} for change in each.changes}
        message = _("Went back to snapshot %(id)s")
        if writes.get("field:resolution") == Status.DONE and unmet_checks(task):
            message = _("Went back to snapshot %(id)s, in which it is Done with checks unmet")
        record("snapshot_restored", message % {"id": snapshot.pk}, task.pk, changes=changes)

    for step, batch in product((take_away, bring_back, put_back), batches):
        with one_change():
            tasks = Task.with_deleted.in_bulk([each.task_id for each in batch])
            for each in batch:
                step(tasks[each.task_id], each)
            if step is put_back:
                signals.repositories_changed.send(Task, task_ids=list(tasks))
            settle(*tasks)
    for each in [each for batch in batches for each in batch if IS_DELETED in each.writes]:
        task, is_to_go = Task.with_deleted.get(pk=each.task_id), each.writes[IS_DELETED]
        try:
            (signals.task_deleting if is_to_go else signals.task_restored).send(Task, task=task)
            if is_to_go:
                with one_change():
                    hide(task)
        except Refused as refusal:
            outcome.skipped.append(f"#{task.pk}: {refusal}")


def _write(task: Task, writes: State, outcome: Restored) -> None:
    for key, value in writes.items():
        prefix, _colon, name = key.partition(":")
        try:
            with transaction.atomic():
                PARTS[prefix].write(task, name, value)
        except Refused as refusal:
            outcome.skipped.append(f"#{task.pk}: {refusal}")
