from django.http import HttpRequest, HttpResponse
from ninja import Query, Router, Status

from agents.runs.schemas import SessionOut
from agents.runs.sessions import services
from agents.runs.sessions.models import Session
from tasks.lib.errors import find
from tasks.lib.web.api import Body, Paging, agents_too
from tasks.models import Task

router = Router(tags=["sessions"])


class SessionIn(Body):
    session_id: str
    harness_id: str | None = None
    cwd: str | None = None
    label: str = ""


class SessionChanges(Body):
    session_id: str = ""
    harness_id: str = ""
    cwd: str = ""
    label: str = ""


def find_session(task_id: int, key: str) -> Session:
    """Find a task's session by the agent's id for it, or by ours."""
    sessions = find(Task, task_id).sessions.listed()
    return sessions.filter(external_id=key).first() or find(sessions, key)


@router.get("/tasks/{task_id}/sessions", response=list[SessionOut], auth=agents_too)
def list_sessions(request: HttpRequest, response: HttpResponse, task_id: int, paging: Query[Paging]) -> list[Session]:
    """The sessions of the task's runs and those attached by hand, newest first."""
    return paging.of(find(Task, task_id).sessions.reopenable(), request, response)


@router.post("/tasks/{task_id}/sessions", response={201: SessionOut}, auth=agents_too)
def attach_session(request: HttpRequest, task_id: int, body: SessionIn) -> Status[Session]:
    return Status(201, services.attach_session(find(Task, task_id), **body.given()))


@router.get("/tasks/{task_id}/sessions/{session}", response=SessionOut, auth=agents_too)
def get_session(request: HttpRequest, task_id: int, session: str) -> Session:
    return find_session(task_id, session)


@router.patch("/tasks/{task_id}/sessions/{session}", response=SessionOut)
def update_session(request: HttpRequest, task_id: int, session: str, body: SessionChanges) -> Session:
    return services.update_session(find_session(task_id, session), **body.given())


@router.delete("/tasks/{task_id}/sessions/{session}", response={204: None})
def remove_session(request: HttpRequest, task_id: int, session: str) -> Status[None]:
    """Removes the session from the task. Its runs are kept."""
    services.remove_session(find_session(task_id, session))
    return Status(204, None)


@router.get("/chats", response=list[SessionOut])
def list_chats(request: HttpRequest, response: HttpResponse, paging: Query[Paging]) -> list[Session]:
    """The sessions that belong to no task, newest first."""
    return paging.of(Session.objects.chats(), request, response)


@router.delete("/chats/{chat_id}", response={204: None})
def remove_chat(request: HttpRequest, chat_id: int) -> Status[None]:
    """Removes the chat. Its runs and its folder are kept."""
    services.remove_session(find(Session.objects.chats(), chat_id))
    return Status(204, None)
