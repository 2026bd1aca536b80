from datetime import datetime

from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.utils.translation import gettext as _
from ninja import Query, Router, Schema, Status

from stack import services
from stack.models import StackEntry
from tasks.api.rows import task_rows
from tasks.api.schemas import TaskOut
from tasks.lib.errors import Invalid, find
from tasks.lib.web.api import Body, Paging, agents_too
from tasks.models import Task
from tasks.services.tasks import update_task

router = Router(tags=["stack"])


class StackEntryOut(Schema):
    id: int
    task_id: int
    task: TaskOut
    position: int | None
    is_current: bool
    created_at: datetime
    deleted_at: datetime | None
    started_at: datetime | None
    last_current: datetime | None
    # In seconds.
    duration: int
    execution_count: int


class EntryChanges(Body):
    title: str = ""
    description: str = ""


class PushIn(EntryChanges):
    line: str = ""
    repository_ids: list[int] = []
    task_id: int | None = None
    position: str = "top"


class PopIn(Body):
    force: bool = False


class ReorderIn(Body):
    entry_id: int
    position: int


def listing(
    request: HttpRequest,
    response: HttpResponse,
    entries: QuerySet[StackEntry] | None = None,
    paging: Paging | None = None,
) -> list[dict[str, object]]:
    """Serialize a page of entries. The default is the stack's first page, which each write answers with."""
    paging = paging or Paging.model_validate({})
    shown = paging.of(StackEntry.objects.stacked() if entries is None else entries, request, response)
    tasks = {row["id"]: row for row in task_rows(Task.with_deleted.filter(pk__in=[entry.task_id for entry in shown]))}
    return [
        {
            **vars(entry),
            "task": tasks[entry.task_id],
            "position": None if entry.left_at else position,
            "is_current": entry.is_current,
            "deleted_at": entry.left_at,
            "last_current": entry.last_current,
            "duration": int(entry.duration.total_seconds()),
        }
        for position, entry in enumerate(shown, paging.offset)
    ]


def top_of_stack(request: HttpRequest) -> list[dict[str, object]]:
    return listing(request, HttpResponse())


@router.get("/stack", response=list[StackEntryOut], auth=agents_too)
def list_stack(request: HttpRequest, response: HttpResponse, paging: Query[Paging]) -> list[dict[str, object]]:
    """Lists the focus stack, the current task first."""
    return listing(request, response, paging=paging)


@router.post("/stack", response={201: list[StackEntryOut]})
def push(request: HttpRequest, body: PushIn) -> Status[list[dict[str, object]]]:
    """Pushes the task `task_id`, or a new one. `position` is top, next or last."""
    fields = {name: value for name, value in body.given().items() if name not in ("task_id", "position")}
    if body.task_id and fields:
        raise Invalid(_("Give either a task’s id or the title of a new one."))
    if body.task_id:
        services.push(find(Task, body.task_id), body.position)
    else:
        services.push_new(body.position, **fields)
    return Status(201, top_of_stack(request))


@router.get("/stack/current", response=StackEntryOut | None, auth=agents_too)
def get_current(request: HttpRequest) -> dict[str, object] | JsonResponse:
    first = listing(request, HttpResponse(), paging=Paging.model_validate({"limit": 1}))
    return first[0] if first else JsonResponse(None, safe=False)


@router.get("/stack/history", response=list[StackEntryOut], auth=agents_too)
def list_history(request: HttpRequest, response: HttpResponse, paging: Query[Paging]) -> list[dict[str, object]]:
    """Lists the entries that were closed or removed, latest first."""
    return listing(request, response, StackEntry.objects.history(), paging)


@router.post("/stack/pop", response=list[StackEntryOut])
def pop(request: HttpRequest, body: PopIn | None = None) -> list[dict[str, object]]:
    """Marks the current task done. While one of its checks is unmet the answer is 409, unless `force`."""
    services.pop(force=bool(body and body.force))
    return top_of_stack(request)


@router.post("/stack/reorder", response=list[StackEntryOut])
def reorder(request: HttpRequest, body: ReorderIn) -> list[dict[str, object]]:
    services.move(find(StackEntry, body.entry_id), body.position)
    return top_of_stack(request)


@router.post("/stack/{entry_id}/promote", response=list[StackEntryOut])
def promote(request: HttpRequest, entry_id: int) -> list[dict[str, object]]:
    services.move(find(StackEntry, entry_id), 0)
    return top_of_stack(request)


@router.patch("/stack/{entry_id}", response=list[StackEntryOut])
def edit(request: HttpRequest, entry_id: int, body: EntryChanges) -> list[dict[str, object]]:
    """Edits its task."""
    update_task(find(Task, find(StackEntry, entry_id).task_id), **body.given())
    return top_of_stack(request)


@router.delete("/stack/{entry_id}", response={204: None})
def remove(request: HttpRequest, entry_id: int) -> Status[None]:
    """Takes an entry off the stack. Its task is kept."""
    services.remove(find(StackEntry, entry_id))
    return Status(204, None)
