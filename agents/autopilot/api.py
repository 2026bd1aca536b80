from datetime import datetime
from decimal import Decimal
from urllib.parse import urlencode

from django.http import HttpRequest
from ninja import Field, Router, Schema, Status

from agents.autopilot import services
from agents.autopilot.awake import keeper
from agents.autopilot.models import STACK_DEPTH, Autopilot
from agents.autopilot.report import report_of
from agents.autopilot.summary import summary_of
from agents.plans.models import Plan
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
    # The second agent, which takes over at a usage limit.
    fallback_harness_id: str | None = None
    permissions: str = ""
    # The most tasks in one stack. 1 turns stacks off.
    stack_depth: int = STACK_DEPTH
    # Accepted plans whose tasks it takes, beside those of the filter.
    plan_ids: list[int] = []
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
    stage: str = Field(alias="task.stage")
    step: str
    why: str
    cost: float | None
    gate_id: int | None = Field(None, alias="gate.pk")
    awaits_approval: bool
    # The names of those that have worked on it.
    agents: list[str]


class StackLayerOut(Schema):
    task_id: int = Field(alias="task.pk")
    title: str = Field(alias="task.title")
    # How far it is indented. 0 is the bottom of a stack.
    level: int
    # The unlanded tasks that it stands directly on.
    stands_on: list[int]
    # The list of the report that has the task, if any does.
    section: str


class AutopilotOut(Schema):
    """The autopilot's report. Before the first start, only `running` is set."""

    running: bool
    id: int | None = None
    workflow: str = ""
    query: str = ""
    max: int = 0
    budget: float | None = None
    # What counts against this start's budget. `usage` also has what the listed tasks cost under other starts.
    spent: float = 0
    harness_id: str | None = None
    fallback_harness_id: str | None = None
    permissions: str = ""
    stack_depth: int = 0
    plan_ids: list[int] = []
    summary: str = ""
    # Its summary has yet to be sent as a notification.
    owes_summary: bool = False
    # False if the machine cannot be kept awake, and null while that is not wanted.
    keeps_awake: bool | None = None
    started_at: datetime | None = None
    stopped_at: datetime | None = None
    stopped_because: str = ""
    usage: UsageOut | None = None
    stacks: list[StackLayerOut] = []
    landed: list[AutopilotRowOut] = []
    pull_requests: list[AutopilotRowOut] = []
    unchanged: list[AutopilotRowOut] = []
    waiting: list[AutopilotRowOut] = []
    working: list[AutopilotRowOut] = []
    ended: list[AutopilotRowOut] = []
    ready: list[AutopilotRowOut] = []
    blocked: list[AutopilotRowOut] = []
    left: list[AutopilotRowOut] = []


def report_out(autopilot: Autopilot | None) -> dict[str, object]:
    if not autopilot:
        return {"running": False}
    report = report_of(autopilot)
    facts = {"running": not autopilot.stopped_at, "summary": summary_of(report), "keeps_awake": keeper.is_awake}
    return {**vars(autopilot), **vars(report), **facts, "plan_ids": list(autopilot.plans.values_list("pk", flat=True))}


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


@router.put("/autopilot/plans/{plan_id}", response=AutopilotOut)
def add_plan(request: HttpRequest, plan_id: int) -> dict[str, object]:
    """The autopilot that is on also takes this accepted plan's tasks."""
    scan()
    return report_out(services.add_plan(find(Plan, plan_id)))


@router.delete("/autopilot/plans/{plan_id}", response=AutopilotOut)
def remove_plan(request: HttpRequest, plan_id: int) -> dict[str, object]:
    return report_out(services.remove_plan(find(Plan, plan_id)))
