"""API routes for a task's timeline and the log of requests."""

from django.http import HttpRequest, HttpResponse, StreamingHttpResponse
from ninja import ModelSchema, Query, Router

from tasks.api.schemas import EventOut
from tasks.filters import OperationFilters
from tasks.lib.errors import find
from tasks.lib.web.api import Paging, agents_too
from tasks.lib.web.model_schemas import as_stored
from tasks.lib.web.streams import Frame, event_stream, resume_point
from tasks.models import Event, Operation, Task

router = Router(tags=["timeline"])


@as_stored
class OperationOut(ModelSchema):
    class Meta:
        model = Operation
        fields = ["id", "method", "path", "status_code", "client", "actor", "created_at"]


@router.get("/tasks/{task_id}/timeline", response=list[EventOut], auth=agents_too)
def list_task_events(request: HttpRequest, response: HttpResponse, task_id: int, paging: Query[Paging]) -> list[Event]:
    """Lists the task's timeline, newest first."""
    return paging.of(find(Task, task_id).events.readable(), request, response)


@router.get("/tasks/{task_id}/stream", auth=agents_too)
def stream_task(request: HttpRequest, task_id: int, after: int | None = None) -> StreamingHttpResponse:
    """Streams server-sent events: one frame for each change from now on, or since the event `after`."""
    events = find(Task, task_id).events

    def frames_after(cursor: int) -> list[Frame]:
        changes = events.filter(pk__gt=cursor).order_by("pk").values_list("pk", "type")[:200]
        return [Frame(pk, {"kind": "task", "action": action}) for pk, action in changes]

    return event_stream(frames_after, resume_point(request, Event.objects.newest_id() if after is None else after))


@router.get("/operations", response=list[OperationOut], auth=agents_too)
def list_operations(
    request: HttpRequest, response: HttpResponse, paging: Query[Paging], client: str = "", actor: str = ""
) -> list[Operation]:
    """Lists every request that tried to change something, newest first."""
    return paging.of(OperationFilters(request.GET, Operation.objects.all()).rows, request, response)
