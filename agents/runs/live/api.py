from datetime import datetime
from typing import Literal

from django.http import HttpRequest, HttpResponse
from ninja import Field, Query, Router, Schema, Status

from agents.job_queue.services import stop_job
from agents.runs.live import services
from agents.runs.live.models import LiveAgent
from tasks.lib.errors import find
from tasks.lib.web.api import Body, Paging
from tasks.models import Task

router = Router(tags=["sessions"])


class BackgroundCommandOut(Schema):
    pid: int
    command: str
    started_at: datetime


class LiveAgentOut(Schema):
    id: int
    task_id: int | None
    session: int = Field(alias="session_id")
    harness_id: str | None = Field(alias="session.harness_id")
    run_id: int | None = Field(description="The turn that it plays, or played last.")
    state: Literal["starting", "working", "waiting", "idle", "stopping"]
    idle_since: datetime | None
    memory: int = Field(description="In MiB, with its background commands.")
    commands: list[BackgroundCommandOut]


class LiveAgentIn(Body):
    task_id: int | None = None
    harness_id: str | None = None
    worktree_id: int | None = None
    permissions: str | None = None
    new_session: bool = False
    session: int | None = None


@router.get("/live-agents", response=list[LiveAgentOut])
def list_live_agents(
    request: HttpRequest, response: HttpResponse, paging: Query[Paging], task_id: int | None = None
) -> list[LiveAgent]:
    """The agents that are up, newest first, each with its background commands."""
    agents = LiveAgent.objects.select_related("session")
    return paging.of(agents.filter(session__task=task_id) if task_id else agents, request, response)


@router.post("/live-agents", response={202: LiveAgentOut, 204: None})
def start_live_agent(request: HttpRequest, body: LiveAgentIn) -> Status[LiveAgent | None]:
    """Starts the agent that a prompt with these fields would go to. It answers 204 if that would be of no use."""
    choices = body.given()
    task = find(Task, task_id) if (task_id := choices.pop("task_id", None)) else None
    agent = services.start_ahead(task, **choices)
    return Status(202 if agent else 204, agent)


@router.delete("/live-agents/{agent_id}", response={204: None})
def stop_live_agent(request: HttpRequest, agent_id: int) -> Status[None]:
    """Ends an idle agent with its background commands. Its session's next prompt starts it again."""
    stop_job(find(LiveAgent, agent_id))
    return Status(204, None)


@router.delete("/live-agents/{agent_id}/commands/{pid}", response={204: None})
def stop_background_command(request: HttpRequest, agent_id: int, pid: int) -> Status[None]:
    services.stop_command(find(LiveAgent, agent_id), pid)
    return Status(204, None)
