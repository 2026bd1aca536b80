"""API routes that take, compare and restore snapshots."""

from itertools import islice

from django.http import HttpRequest, HttpResponse
from ninja import Field, Query, Router, Schema, Status

from tasks.api.schemas import SnapshotOut
from tasks.lib.errors import find
from tasks.lib.json_types import JsonObject
from tasks.lib.web.api import Body, Paging, agents_too
from tasks.models import Snapshot
from tasks.snapshots.create import take_snapshot
from tasks.snapshots.restore import Restored, differences, restore_snapshot

router = Router(tags=["history"])


class SnapshotIn(Body):
    label: str = ""


class DifferenceOut(Schema):
    task_id: int
    title: str
    changes: list[JsonObject]
    kept: list[str] = Field(description="Keys that were edited again after the operation, and stay.")
    added: list[str] = Field(description="Keys that were made after a snapshot taken by hand, and stay.")
    skipped: list[str] = Field(description="What cannot go back, in words.")


class SnapshotDetailOut(SnapshotOut):
    differences: list[DifferenceOut]


class RestoredSnapshotOut(Schema):
    undo: SnapshotOut
    skipped: list[str]


@router.get("/history", response=list[SnapshotOut], auth=agents_too)
def list_snapshots(request: HttpRequest, response: HttpResponse, paging: Query[Paging]) -> list[Snapshot]:
    """Lists the snapshots, newest first."""
    return paging.of(Snapshot.objects.whole(), request, response)


@router.post("/history", response={201: SnapshotOut}, auth=agents_too)
def create_snapshot(request: HttpRequest, body: SnapshotIn | None = None) -> Status[Snapshot]:
    return Status(201, take_snapshot(body.label if body else ""))


@router.get("/history/{snapshot_id}", response=SnapshotDetailOut, auth=agents_too)
def get_snapshot(
    request: HttpRequest, response: HttpResponse, snapshot_id: int, paging: Query[Paging]
) -> dict[str, object]:
    """Gives a snapshot, with what restoring it would change now."""
    snapshot = find(Snapshot.objects.whole(), snapshot_id)
    found = list(islice(differences(snapshot), paging.offset, paging.offset + paging.limit + 1))
    if len(found) > paging.limit:
        paging.link_next(request, response)
    return {**vars(snapshot), "differences": found[: paging.limit]}


@router.post("/history/{snapshot_id}/restore", response=RestoredSnapshotOut)
def restore(request: HttpRequest, snapshot_id: int) -> Restored:
    """Restores a snapshot. Restoring the answer's `undo` undoes that, and `skipped` names what could not go back."""
    return restore_snapshot(find(Snapshot.objects.whole(), snapshot_id))
