from datetime import datetime
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.utils.translation import gettext as _
from ninja import Field, Query, Router, Schema, Status

from agents.commands import dev_servers, launching
from agents.models import Process, Recipe, Session, Worktree
from agents.processes.services import stop_process
from agents.sandbox import services as sandbox_services
from tasks.errors import find
from tasks.models import Task
from tasks.typed.choices import one_of
from tasks.web.api import Body, Paging

router = Router(tags=["processes"])


class ProcessOut(Schema):
    id: int
    kind: str
    status: str
    task_id: int | None
    worktree_id: int | None
    label: str
    command: str
    cwd: str
    sandbox: str = Field(alias="sandbox_name", description="What it was started in, or `none`. Blank until then.")
    exit_code: int | None
    error: str
    is_silent: bool = Field(description="It is running, and has printed nothing for 20 seconds.")
    preview_url: str
    created_at: datetime
    started_at: datetime | None
    ended_at: datetime | None


class ProcessDetailOut(ProcessOut):
    log: str
    log_length: int = Field(description="The characters of all whole lines so far, with any that were cut out.")


class PlaceIn(Body):
    """With a task, its worktree. With nothing, an empty folder."""

    task_id: int | None = None
    worktree_id: int | None = None
    cwd: str | None = None

    def place(self) -> launching.Place:
        return launching.Place.of(find(Task, self.task_id) if self.task_id else None, self.worktree_id, self.cwd)


class LaunchIn(PlaceIn):
    prompt: str = ""
    provider: str = ""
    template_id: int | None = None


class DevServerIn(Body):
    # It becomes the repository's.
    command: str = ""


class DevServerOut(Schema):
    command: str
    suggestions: list[str]
    process: ProcessOut | None


@router.get("/processes", response=list[ProcessOut])
def list_processes(
    request: HttpRequest,
    response: HttpResponse,
    paging: Query[Paging],
    task_id: int | None = None,
    kind: str = "",
    active: bool = False,
) -> Any:
    """Newest first."""
    processes = Process.objects.light().active() if active else Process.objects.light()
    processes = processes.filter(kind=one_of(Process.Kind.values, kind, _("Kind"))) if kind else processes
    return paging.of(processes.filter(task_id=task_id) if task_id else processes, request, response)


@router.get("/processes/{process_id}", response=ProcessDetailOut)
def get_process(request: HttpRequest, process_id: int) -> Process:
    return find(Process, process_id)


@router.post("/processes/{process_id}/stop", response=ProcessOut)
def stop(request: HttpRequest, process_id: int) -> Process:
    return stop_process(find(Process, process_id))


@router.post("/processes/{process_id}/rerun", response={201: ProcessOut})
def rerun(request: HttpRequest, process_id: int) -> Any:
    """A terminal, a dev server or a batch run that has ended."""
    return Status(201, launching.rerun(find(Process, process_id)))


@router.post("/processes/{process_id}/let-out", response=ProcessOut)
def let_out(request: HttpRequest, process_id: int) -> Process:
    """Its repository runs this command outside the sandbox from now on, and what failed is tried again."""
    return sandbox_services.let_out(find(Process, process_id))


@router.post("/batches", response={201: ProcessOut})
def start_batch(request: HttpRequest, body: LaunchIn) -> Any:
    """Runs an agent's own program once, with no terminal and no questions."""
    return Status(201, launching.start_batch(body.place(), body.prompt, body.provider, body.template_id))


@router.post("/terminals", response={201: ProcessOut})
def open_terminal(request: HttpRequest, body: LaunchIn) -> Any:
    """With a provider, a template or a prompt it has that agent, and else your shell. It is at /process/ID."""
    if body.provider or body.template_id or body.prompt:
        return Status(201, launching.open_agent(body.place(), body.prompt, body.provider, body.template_id))
    return Status(201, launching.open_shell(body.place()))


@router.post("/sessions/{session_id}/terminal", response={201: ProcessOut})
def resume_in_terminal(request: HttpRequest, session_id: int) -> Any:
    """Resumes it in its agent's own interface."""
    return Status(201, launching.resume_session(find(Session.objects.listed(), session_id)))


@router.get("/worktrees/{worktree_id}/dev-server", response=DevServerOut)
def get_dev_server(request: HttpRequest, worktree_id: int) -> Any:
    """Its repository's command, what its files suggest, and its latest process."""
    worktree = find(Worktree, worktree_id)
    return {
        "command": Recipe.of(worktree.repository).dev_server,
        "suggestions": dev_servers.suggestions_for(worktree.path),
        "process": worktree.processes.filter(kind=Process.Kind.DEV).light().first(),
    }


@router.post("/worktrees/{worktree_id}/dev-server", response={201: ProcessOut})
def start_dev_server(request: HttpRequest, worktree_id: int, body: DevServerIn | None = None) -> Any:
    return Status(201, dev_servers.start_dev_server(find(Worktree, worktree_id), body.command if body else ""))


@router.delete("/worktrees/{worktree_id}/dev-server", response=ProcessOut)
def stop_dev_server(request: HttpRequest, worktree_id: int) -> Any:
    return dev_servers.stop_dev_server(find(Worktree, worktree_id))
