from datetime import datetime
from typing import Any

from django.http import HttpRequest, HttpResponse
from ninja import Query, Router, Schema

from agents.models import Process
from agents.processes.services import stop_process
from tasks.errors import find
from tasks.web.api import Paging

router = Router(tags=["processes"])


class ProcessOut(Schema):
    id: int
    kind: str
    status: str
    task_id: int | None
    worktree_id: int | None
    command: str
    cwd: str
    exit_code: int | None
    error: str
    created_at: datetime
    started_at: datetime | None
    ended_at: datetime | None


class ProcessDetailOut(ProcessOut):
    log: str


@router.get("/processes", response=list[ProcessOut])
def list_processes(
    request: HttpRequest, response: HttpResponse, paging: Query[Paging], task_id: int | None = None
) -> Any:
    """Newest first."""
    processes = Process.objects.defer("log")
    return paging.of(processes.filter(task_id=task_id) if task_id else processes, request, response)


@router.get("/processes/{process_id}", response=ProcessDetailOut)
def get_process(request: HttpRequest, process_id: int) -> Process:
    return find(Process, process_id)


@router.post("/processes/{process_id}/stop", response=ProcessOut)
def stop(request: HttpRequest, process_id: int) -> Process:
    return stop_process(find(Process, process_id))
