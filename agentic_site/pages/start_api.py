"""The API route that starts an agent on a new task in one step."""

from django.http import HttpRequest
from ninja import Router, Status

from agentic_site.pages import task_services
from agents.runs.api import MessageIn
from agents.runs.models import Run
from agents.runs.schemas import RunOut

router = Router(tags=["tasks"])


class TaskStartIn(MessageIn):
    # The default is the start of the prompt.
    title: str = ""
    repository_id: int | None = None
    # In place of `repository_id`: a folder of that repository.
    here: str = ""


@router.post("/start", response={201: RunOut})
def start_task(request: HttpRequest, body: TaskStartIn) -> Status[Run]:
    """Makes a task, its worktree and its first run from a prompt. The agent is the one of the last such task."""
    return Status(201, task_services.start_task(**body.given()))
