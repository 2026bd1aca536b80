"""API routes for what needs a person."""

from datetime import datetime

from django.http import HttpRequest
from django.utils import timezone
from ninja import Router, Schema, Status

from tasks import inbox
from tasks.lib.json_types import JsonObject
from tasks.lib.web.api import Body
from tasks.overview import Overview

router = Router(tags=["inbox"])


class EntryOut(Schema):
    id: str
    kind: str
    # The gate, task, run, worktree or link that the entry is about.
    object_id: int
    reason: str
    task_id: int | None
    task_title: str | None
    task_status: str | None
    task_stage: str | None
    url: str
    actions: list[JsonObject]


class InboxOut(Schema):
    generated_at: datetime
    count: int
    suggestions: list[EntryOut]


class DismissalIn(Body):
    kind: str
    object_id: int
    undo: bool = False


def action_out(action: inbox.Action, task_id: int | None) -> JsonObject:
    return {"id": action.id, "kind": action.kind, "label": action.label, "task_id": task_id, **action.ids}


def entry_out(kind: inbox.Kind, entry: inbox.Entry) -> dict[str, object]:
    task = {f"task_{name}": getattr(entry.task, name, None) for name in ("id", "title", "status", "stage")}
    actions = [action_out(each, task["task_id"]) for each in entry.actions]
    name = f"{kind.name}:{task['task_id'] or ''}:{actions[0]['id'] if actions else ''}"
    facts = {"object_id": entry.row.pk, "reason": entry.reason, "url": entry.url}
    return {"id": name, "kind": kind.name, "actions": actions, **task, **facts}


@router.get("/inbox", response=InboxOut)
def get_inbox(request: HttpRequest) -> dict[str, object]:
    """Lists what needs a person, such as open gates and failed runs, then suggestions. At most 100 of each kind."""
    inbox.refresh()
    entries = [entry_out(kind, entry) for kind, found in Overview().sections() for entry in found]
    return {"generated_at": timezone.now(), "count": len(entries), "suggestions": entries}


@router.post("/inbox/dismiss", response={204: None})
def dismiss(request: HttpRequest, body: DismissalIn) -> Status[None]:
    inbox.dismiss(**body.given())
    return Status(204, None)
