from datetime import date, datetime
from urllib.parse import quote

from django.http import HttpRequest, HttpResponse
from ninja import Field, Query, Router, Schema, Status

from agents.handoff.services import Handoff, hand_off
from agents.monitor import queries, review, services
from agents.monitor.changes import changes_in
from agents.monitor.models import MonitoredSession
from agents.monitor.rows import place_of
from agents.processes.api import ProcessOut
from agents.processes.models import Process
from agents.runs.models import Entry, Run
from agents.runs.schemas import RunOut
from agents.terminals.services import resume_monitored
from tasks.lib.errors import Refused, find
from tasks.lib.json_types import JsonObject
from tasks.lib.web.api import Body, Paging, agents_too

router = Router(tags=["monitor"])


class MonitorFilters(Schema):
    provider: str = ""
    state: str = ""
    project: str = ""
    task_id: int | None = Field(None, ge=1, lt=2**63)
    q: str = ""


class SpentOut(Schema):
    """Tokens and dollars that were used. Null is unknown, and cached tokens are part of the input."""

    input_tokens: int | None
    cached_tokens: int | None
    output_tokens: int | None
    cost: float | None


class MonitoredOut(SpentOut):
    id: int
    provider: str
    session_id: str = Field(alias="external_id")
    title: str
    state: str
    folder: str
    project: str
    branch: str
    model: str
    task_id: int | None = Field(None, alias="task.pk")
    is_ours: bool
    active_at: datetime
    context_used: int | None
    context_size: int | None
    tools: list[dict[str, str]]
    plan: list[dict[str, str]]


class LogEntryOut(Schema):
    type: str
    text: str
    data: JsonObject


class SumOut(SpentOut):
    sessions: int
    sessions_without_cost: int


class DaySumOut(SumOut):
    day: date


class ProjectSumOut(SumOut):
    project: str


class ProviderSumOut(SumOut):
    provider: str


class TotalsOut(Schema):
    total: SumOut
    days: list[DaySumOut]
    projects: list[ProjectSumOut]
    providers: list[ProviderSumOut]


class HandoffIn(Body):
    harness_id: str = Field("", description="Blank writes the handoff and starts no agent.")
    relay: str = Field("", description="In place of a harness: the provider to start in a terminal.")
    note: str = ""
    permissions: str | None = None
    force: bool = Field(False, description="Go on although the outside agent seems to be at work.")


class HandoffOut(Schema):
    item_id: int = Field(alias="item.pk")
    task_id: int = Field(alias="task.pk")
    run_id: int | None = Field(None, alias="run.pk")
    process_id: int | None = Field(None, alias="process.pk")
    jsonl_path: str
    markdown_path: str

    @staticmethod
    def resolve_jsonl_path(handoff: Handoff) -> str:
        return str(handoff.jsonl_path)

    @staticmethod
    def resolve_markdown_path(handoff: Handoff) -> str:
        return str(handoff.markdown_path)


class RemarkIn(Body):
    path: str
    line: int = Field(ge=1)
    text: str
    is_removed_line: bool = False
    code: str = Field("", description="The line itself, to quote to the agent.")


class SessionReviewIn(Body):
    text: str = ""
    comments: list[RemarkIn] = []
    force: bool = Field(False, description="Go on although the outside agent seems to be at work.")


def find_monitored(key: str) -> MonitoredSession:
    """Find a session by the agent's id for it, or by ours."""
    sessions = MonitoredSession.objects.listed()
    return sessions.filter(external_id=key).first() or find(sessions, key)


@router.get("/monitor/sessions", response=list[MonitoredOut], auth=agents_too)
def list_monitored(
    request: HttpRequest, response: HttpResponse, filters: Query[MonitorFilters], paging: Query[Paging]
) -> list[MonitoredSession]:
    """Our sessions and outside ones, by last activity. An agent gets only those of its task."""
    return paging.of(queries.matching(**filters.model_dump()), request, response)


@router.get("/monitor/sessions/{session}", response=MonitoredOut, auth=agents_too)
def get_monitored(request: HttpRequest, session: str) -> MonitoredSession:
    return find_monitored(session)


@router.get("/monitor/sessions/{session}/transcript", response=list[LogEntryOut], auth=agents_too)
def get_monitored_transcript(
    request: HttpRequest,
    response: HttpResponse,
    session: str,
    limit: int = Query(100, ge=1, le=1000),
    before: int | None = Query(None, ge=0, lt=2**63),
) -> list[Entry]:
    """The session's latest entries, in order. The `Link` header leads to those before them."""
    passage = queries.transcript(find_monitored(session), limit, before)
    if passage.earlier is not None:
        response["Link"] = f'<{quote(request.path)}?limit={limit}&before={passage.earlier}>; rel="next"'
    return passage.entries


@router.get("/monitor/sessions/{session}/diff", response=dict[str, str | bool])
def get_monitored_diff(request: HttpRequest, session: str) -> dict[str, str | bool]:
    """What has changed in the session's folder: `base`, `files` and `patch`, which `is_cut` at 500 kB."""
    if (changes := changes_in(place_of(find_monitored(session).folder).checkout)).problem:
        raise Refused(changes.problem)
    return {"base": changes.base, "files": changes.files, "patch": changes.patch, "is_cut": changes.is_cut}


@router.post("/monitor/sessions/{session}/review", response={201: RunOut})
def review_monitored(request: HttpRequest, session: str, body: SessionReviewIn) -> Status[Run]:
    """Sends comments on its diff to its agent, as the session's next prompt. An outside session gets a task."""
    comments = [review.Remark(**each.model_dump()) for each in body.comments]
    return Status(201, review.send_review(find_monitored(session), comments, body.text, body.force))


@router.post("/monitor/sessions/{session}/task", response=MonitoredOut)
def make_task_of_monitored(request: HttpRequest, session: str) -> MonitoredSession:
    """Make a task of it, unless it has one."""
    services.make_task(find_monitored(session))
    return find_monitored(session)


@router.post("/monitor/sessions/{session}/handoff", response={201: HandoffOut})
def create_handoff(request: HttpRequest, session: str, body: HandoffIn) -> Status[Handoff]:
    """Write a handoff, and continue with that harness in the same folder."""
    return Status(201, hand_off(find_monitored(session), **body.given()))


@router.post("/monitor/sessions/{session}/terminal", response={201: ProcessOut})
def resume_monitored_in_terminal(request: HttpRequest, session: str) -> Status[Process]:
    """Resumes it in its agent's own interface."""
    return Status(201, resume_monitored(find_monitored(session)))


@router.get("/monitor/totals", response=TotalsOut)
def get_monitor_totals(request: HttpRequest, days: int = Query(30, ge=1, le=3660)) -> queries.Totals:
    """Tokens and US dollars of the last `days`: in all, by day, by provider, and for the 100 busiest projects."""
    return queries.totals(days)


@router.get("/monitor/progress", response=dict[str, int])
def get_monitor_progress(request: HttpRequest) -> dict[str, int]:
    """How many `logs` are known, and how many are `read`, `pending` and `unreadable`."""
    return queries.progress()
