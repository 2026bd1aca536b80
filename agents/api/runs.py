from datetime import datetime
from typing import Any

from django.http import HttpRequest, HttpResponse, StreamingHttpResponse
from ninja import Query, Router, Schema, Status

from agents.api.schemas import RunOut
from agents.models import Run, RunEvent
from agents.runs import services
from tasks.errors import find
from tasks.models import Task
from tasks.web.api import Body, Paging, agents_too
from tasks.web.streams import Frame, event_stream, resume_point

router = Router(tags=["runs"])

EVENTS_PER_READ = 100


class RunIn(Body):
    prompt: str
    harness_id: str | None = None
    worktree_id: int | None = None
    cwd: str | None = None
    permissions: str | None = None
    model: str | None = None
    new_session: bool = False


class RefreshIn(Body):
    harness_id: str | None = None


class RunEventOut(Schema):
    id: int
    run_id: int
    seq: int
    type: str
    text: str
    data: dict[str, Any]
    created_at: datetime


def find_run(run_id: int) -> Run:
    return find(Run.objects.readable().with_session(), run_id)


@router.get("/tasks/{task_id}/runs", response=list[RunOut], auth=agents_too)
def list_task_runs(request: HttpRequest, response: HttpResponse, task_id: int, paging: Query[Paging]) -> Any:
    """Newest first."""
    return paging.of(find(Task, task_id).runs.readable().with_session(), request, response)


@router.post("/tasks/{task_id}/runs", response={201: RunOut})
def start_run(request: HttpRequest, task_id: int, body: RunIn) -> Any:
    """Queues a prompt. The task's first run makes its worktree; later ones continue the session."""
    return Status(201, services.start_run(find(Task, task_id), **body.given()))


@router.post("/tasks/{task_id}/context/refresh", response={201: RunOut})
def refresh_context(request: HttpRequest, task_id: int, body: RefreshIn | None = None) -> Any:
    """Queues a read-only run that rewrites the summary and next steps. If its answer is unusable, `error` says why."""
    return Status(201, services.refresh_context(find(Task, task_id), body.harness_id if body else None))


@router.get("/runs/{run_id}", response=RunOut, auth=agents_too)
def get_run(request: HttpRequest, run_id: int) -> Run:
    return find_run(run_id)


@router.post("/runs/{run_id}/cancel", response=RunOut)
def cancel_run(request: HttpRequest, run_id: int) -> Run:
    return services.cancel_run(find_run(run_id))


@router.post("/runs/{run_id}/retry", response={201: RunOut})
def retry_run(request: HttpRequest, run_id: int) -> Any:
    """Sends the prompt again, as a new run in the same session."""
    return Status(201, services.retry_run(find_run(run_id)))


@router.get("/runs/{run_id}/events", response=list[RunEventOut], auth=agents_too)
def list_run_events(
    request: HttpRequest, response: HttpResponse, run_id: int, paging: Query[Paging], after: int = 0
) -> Any:
    return paging.of(find_run(run_id).events.filter(seq__gt=after), request, response)


@router.get("/runs/{run_id}/stream", auth=agents_too)
def stream_run(request: HttpRequest, run_id: int, after: int = 0) -> StreamingHttpResponse:
    """Server-sent events: the stored events past `after` or `Last-Event-ID`, then new ones, then `run_finished`."""
    run = find_run(run_id)

    def frames_after(cursor: int) -> list[Frame]:
        run.refresh_from_db(fields=["status"])  # First: a run that has ended has all its events.
        events = RunEvent.objects.filter(run=run, seq__gt=cursor).values("seq", "type", "text", "data")
        frames = [Frame(event["seq"], dict(event)) for event in events[:EVENTS_PER_READ]]
        if frames or run.is_active:
            return frames
        return [Frame(cursor, {"type": "run_finished", "data": {"run_id": run.pk, "status": run.status}}, is_last=True)]

    return event_stream(frames_after, resume_point(request, after))
