"""Takes snapshots, by hand or around an operation."""

import json
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from django.db import transaction
from django.utils.translation import gettext as _

from tasks.lib.errors import validate
from tasks.models import Snapshot, SnapshotChunk, Task
from tasks.services.status import one_change
from tasks.services.timeline import record
from tasks.snapshots.parts import State, read_states

CHUNK = 500


def take_snapshot(label: str = "") -> Snapshot:
    """Take a snapshot of every task. It is written a chunk at a time, and listed once it is whole."""
    snapshot = Snapshot(reason=Snapshot.Reason.MANUAL, label=label.strip())
    validate(snapshot, exclude=["task_count"])
    snapshot.save()
    ids = list(Task.objects.order_by("pk").values_list("pk", flat=True))
    for start in range(0, len(ids), CHUNK):
        snapshot.chunks.create(before=pack(read_states(ids[start : start + CHUNK])))
    with transaction.atomic():
        snapshot.task_count = len(ids)
        snapshot.save()
        record("snapshot_taken", _("Took snapshot %(id)s") % {"id": snapshot.pk}, snapshot_id=snapshot.pk)
    return snapshot


@contextmanager
def undoable(reason: str, label: str, task_ids: Iterable[int]) -> Iterator[Snapshot]:
    """Open a transaction that changes only these tasks, and store their states before and after it."""
    ids = sorted(set(task_ids))
    with one_change():
        before = read_states(ids)
        snapshot = Snapshot.objects.create(reason=reason, label=label[:300], task_count=len(ids))
        yield snapshot
        snapshot.chunks.create(before=pack(before), after=pack(read_states(ids)))


def pack(states: dict[int, State]) -> bytes:
    return zlib.compress(json.dumps(states).encode())


def unpack(chunk: SnapshotChunk) -> tuple[dict[int, State], dict[int, State] | None]:
    def states(packed: bytes | memoryview) -> dict[int, State]:
        return {int(pk): state for pk, state in json.loads(zlib.decompress(packed)).items()}

    return states(chunk.before), states(chunk.after) if chunk.after else None
