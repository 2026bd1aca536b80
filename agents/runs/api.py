from base64 import b64decode
from datetime import datetime
from typing import Any, Literal

from django.http import HttpRequest, HttpResponse, StreamingHttpResponse
from django.utils.translation import gettext as _
from ninja import Query, Router, Schema, Status

from agents.context.prompts import final_prompt
from agents.job_queue.models import Worker
from agents.job_queue.services import stop_job
from agents.runs import services
from agents.runs.models import Attachment, Run, RunEvent, RunQuerySet
from agents.runs.schemas import RunOut
from tasks.lib import provenance
from tasks.lib.errors import Invalid, find
from tasks.lib.json_types import JsonObject
from tasks.lib.web.api import Body, Paging, agents_too
from tasks.lib.web.streams import Frame, event_stream, resume_point
from tasks.models import Task
from tasks.parsing.choices import one_of

router = Router(tags=["runs"])

RunId = int | Literal["current"]

EVENTS_PER_READ = 100
PROMPT_FIELDS = ("prompt", "saved_prompt", "fill")


class AttachmentIn(Body):
    name: str
    base64: str


class MessageIn(Body):
    prompt: str
    harness_id: str | None = None
    permissions: str | None = None
    model: str | None = None
    mode: str | None = None
    effort: str | None = None
    attachments: list[AttachmentIn] = []

    def given(self) -> dict[str, Any]:
        try:
            files = [
                Attachment(name=each.name, content=b64decode(each.base64, validate=True)) for each in self.attachments
            ]
        except ValueError:
            raise Invalid(_("An attachment’s content is not base64.")) from None
        return super().given() | {"attachments": files}


class ChatIn(MessageIn):
    cwd: str | None = None
    # The id of the session to continue.
    session: int | None = None
    steer: bool = False
    # Send along what the prompt names as @path, @item:ID or @task:ID.
    mentions: bool = False

    def given(self) -> dict[str, Any]:
        fields = super().given()
        fields["mentions_in"] = self.prompt if fields.pop("mentions", False) else ""
        return fields


class RunIn(ChatIn):
    prompt: str = ""
    worktree_id: int | None = None
    new_session: bool = False
    # In place of `prompt`: the label of a one-click prompt.
    saved_prompt: str = ""
    # Fill in the prompt's {variables}.
    fill: bool = False
    # “issue” or “pr”: the agent is told of those items only.
    view: str = ""


class RunEventOut(Schema):
    id: int
    run_id: int
    seq: int
    type: str
    text: str
    data: JsonObject
    created_at: datetime


class WorkerOut(Schema):
    id: int
    host: str
    pid: int
    slots: int
    started_at: datetime
    heartbeat_at: datetime


def listing(status: str) -> RunQuerySet:
    runs = Run.objects.readable().with_session()
    status = status and one_of([*Run.Status.values, "active"], status, _("Status"))
    return runs.active() if status == "active" else runs.filter(status=status) if status else runs


def find_run(run_id: RunId) -> Run:
    pk = provenance.current().run_id or 0 if run_id == Run.CURRENT else run_id
    return find(Run.objects.readable().with_session(), pk)


@router.get("/tasks/{task_id}/runs", response=list[RunOut], auth=agents_too)
def list_task_runs(
    request: HttpRequest, response: HttpResponse, task_id: int, paging: Query[Paging], status: str = ""
) -> list[Run]:
    """The task's runs in the order of their turns, the last first."""
    return paging.of(listing(status).filter(task=find(Task, task_id)), request, response)


@router.post("/tasks/{task_id}/runs", response={201: RunOut})
def start_run(request: HttpRequest, task_id: int, body: RunIn) -> Status[Run]:
    """Queues a prompt. The task's first run makes its worktree; later ones continue the session."""
    task, fields = find(Task, task_id), body.given()
    typed = {name: fields.pop(name) for name in PROMPT_FIELDS if name in fields}
    prompt = final_prompt(task, request, harness_id=fields.get("harness_id"), **typed)
    return Status(201, services.start_run(task, prompt, **fields))


@router.get("/runs", response=list[RunOut], auth=agents_too)
def list_runs(
    request: HttpRequest, response: HttpResponse, paging: Query[Paging], status: str = "", session: int | None = None
) -> list[Run]:
    """The runs of every task and chat, newest first. `status=active` means queued or running."""
    runs = listing(status)
    return paging.of(runs.filter(session=session) if session else runs, request, response)


@router.post("/runs", response={201: RunOut})
def start_chat(request: HttpRequest, body: ChatIn) -> Status[Run]:
    """Queues a prompt that belongs to no task. Send the answer's `session` to go on with that chat."""
    return Status(201, services.start_run(None, **body.given()))


@router.get("/workers", response=list[WorkerOut])
def list_workers(request: HttpRequest, response: HttpResponse, paging: Query[Paging]) -> list[Worker]:
    """The workers that are alive."""
    return paging.of(Worker.objects.alive(), request, response)


@router.get("/runs/{run_id}", response=RunOut, auth=agents_too)
def get_run(request: HttpRequest, run_id: RunId) -> Run:
    """An agent can name its own run as `current`, here and for its events and its stream."""
    return find_run(run_id)


@router.post("/runs/{run_id}/cancel", response=RunOut)
def cancel_run(request: HttpRequest, run_id: int) -> Run:
    return stop_job(find_run(run_id))


@router.post("/runs/{run_id}/steer", response=RunOut)
def steer(request: HttpRequest, run_id: int) -> Run:
    """Interrupts the turn that this queued run waits behind."""
    return services.steer_with(find_run(run_id))


@router.post("/runs/{run_id}/retry", response={201: RunOut})
def retry_run(request: HttpRequest, run_id: int) -> Status[Run]:
    """Sends the prompt again, as a new run in the same session."""
    return Status(201, services.retry_run(find_run(run_id)))


@router.get("/runs/{run_id}/events", response=list[RunEventOut], auth=agents_too)
def list_run_events(
    request: HttpRequest, response: HttpResponse, run_id: RunId, paging: Query[Paging], after: int = 0
) -> list[RunEvent]:
    return paging.of(find_run(run_id).events.filter(seq__gt=after), request, response)


@router.get("/runs/{run_id}/stream", auth=agents_too)
def stream_run(request: HttpRequest, run_id: RunId, after: int = 0) -> StreamingHttpResponse:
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
