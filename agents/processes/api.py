from datetime import datetime

from django.http import HttpRequest, HttpResponse
from django.utils.translation import gettext as _
from ninja import Field, Query, Router, Schema, Status

from agents.confinement import services as sandbox_services
from agents.job_queue.services import stop_job
from agents.processes.models import Process
from agents.terminals import services
from tasks.lib.errors import find
from tasks.lib.web.api import Paging
from tasks.parsing.choices import one_of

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


@router.get("/processes", response=list[ProcessOut])
def list_processes(
    request: HttpRequest,
    response: HttpResponse,
    paging: Query[Paging],
    task_id: int | None = None,
    kind: str = "",
    active: bool = False,
) -> list[Process]:
    """The processes, newest first."""
    processes = Process.objects.light().active() if active else Process.objects.light()
    processes = processes.filter(kind=one_of(Process.Kind.values, kind, _("Kind"))) if kind else processes
    return paging.of(processes.filter(task_id=task_id) if task_id else processes, request, response)


@router.get("/processes/{process_id}", response=ProcessDetailOut)
def get_process(request: HttpRequest, process_id: int) -> Process:
    return find(Process, process_id)


@router.post("/processes/{process_id}/stop", response=ProcessOut)
def stop(request: HttpRequest, process_id: int) -> Process:
    return stop_job(find(Process, process_id))


@router.post("/processes/{process_id}/rerun", response={201: ProcessOut})
def rerun(request: HttpRequest, process_id: int) -> Status[Process]:
    """Starts a terminal, a dev server or a batch run again after it has ended."""
    return Status(201, services.rerun(find(Process, process_id)))


@router.post("/processes/{process_id}/let-out", response=ProcessOut)
def let_out(request: HttpRequest, process_id: int) -> Process:
    """Runs this command outside its repository's sandbox from now on, and tries again what failed."""
    return sandbox_services.let_out(find(Process, process_id))
