from datetime import datetime
from decimal import Decimal
from urllib.parse import urlencode

from django.http import HttpRequest
from ninja import Field, Router, Schema, Status

from agents.autopilot import services
from agents.autopilot.models import Autopilot
from agents.autopilot.report import report_of
from agents.runs.schemas import UsageOut
from agents.workflows.extensions.discovery import scan
from tasks.lib.errors import find
from tasks.lib.web.api import Body

router = Router(tags=["autopilot"])


class AutopilotIn(Body):
    workflow: str
    # How many tasks are worked on at once.
    max: int = 2
    budget: Decimal | None = None
    harness_id: str | None = None
    permissions: str = ""
    # The filter, as on the task list.
    tag: list[str] = []
    priority: list[str] = []
    person: str = ""
    repository_id: int | None = None
    parent_id: int | None = None
    q: str = ""


class StopIn(Body):
    # Also stop the tasks that are being worked on. Each can be resumed.
    now: bool = False


class AutopilotRowOut(Schema):
    task_id: int = Field(alias="task.pk")
    title: str = Field(alias="task.title")
    step: str
    why: str
    cost: float | None
    gate_id: int | None = Field(None, alias="gate.pk")


class AutopilotOut(Schema):
    """The autopilot's report. Before the first start, only `running` is set."""

    running: bool
    id: int | None = None
    workflow: str = ""
    query: str = ""
    max: int = 0
    budget: float | None = None
    started_at: datetime | None = None
    stopped_at: datetime | None = None
    stopped_because: str = ""
    usage: UsageOut | None = None
    landed: list[AutopilotRowOut] = []
    waiting: list[AutopilotRowOut] = []
    working: list[AutopilotRowOut] = []
    ended: list[AutopilotRowOut] = []
    ready: list[AutopilotRowOut] = []
    blocked: list[AutopilotRowOut] = []
    left: list[AutopilotRowOut] = []


def report_out(autopilot: Autopilot | None) -> dict[str, object]:
    if not autopilot:
        return {"running": False}
    return {**vars(autopilot), **vars(report_of(autopilot)), "running": not autopilot.stopped_at}


@router.get("/autopilot", response=AutopilotOut)
def get_report(request: HttpRequest, id: int | None = None) -> dict[str, object]:
    """The report of the latest start, or of an earlier one."""
    return report_out(find(Autopilot, id) if id else Autopilot.objects.first())


@router.post("/autopilot/start", response={201: AutopilotOut})
def start(request: HttpRequest, body: AutopilotIn) -> Status[dict[str, object]]:
    fields = body.given()
    filters = {name: value for name in services.FILTERS if (value := fields.pop(name, None))}
    scan()
    return Status(201, report_out(services.start(query=urlencode(filters, doseq=True), **fields)))


@router.post("/autopilot/stop", response=AutopilotOut)
def stop(request: HttpRequest, body: StopIn | None = None) -> dict[str, object]:
    return report_out(services.stop(bool(body and body.now)))
