from datetime import datetime

from django.http import HttpRequest, HttpResponse
from ninja import Field, Query, Router, Schema, Status

from agents.plans import services
from agents.plans.files import write_files
from agents.plans.models import Plan, PlanRun
from agents.plans.runner import run_plan
from agents.workflows.extensions.discovery import scan
from tasks.lib.errors import find
from tasks.lib.json_types import JsonObject
from tasks.lib.web.api import Body, Paging

router = Router(tags=["plans"])


class PlanOut(Schema):
    id: int
    goal: str
    mode: str
    # drafting, failed, proposed, accepted or discarded.
    status: str
    error: str
    is_outline: bool
    repository_id: int | None
    run_id: int | None
    summary: str
    tasks: list[JsonObject] = Field(alias="steps")
    # Its tasks get this, once it is accepted.
    tag: str
    picked_id: int | None
    files: list[str]
    created_at: datetime


class PlanIn(Body):
    goal: str
    mode: str = ""
    repository_id: int | None = None
    harness_id: str | None = None
    no_agent: bool = False
    # For the planner to read. The plan's tasks are linked to them.
    item_ids: list[int] = []


class TasksIn(Body):
    # Each may have `key`, `title`, `description`, `criteria`, `commands` and `after`.
    tasks: list[JsonObject]


class AcceptIn(Body):
    # Enroll each of its tasks in this.
    workflow: str = ""


class PickIn(Body):
    task_id: int


class PlanRunIn(Body):
    allow_run: bool = False
    cwd: str = ""


class PlanRunOut(Schema):
    id: int
    plan_id: int
    allow_run: bool
    cwd: str
    records: list[JsonObject]
    files: list[str]
    error: str
    created_at: datetime
    ended_at: datetime | None


@router.get("/plans", response=list[PlanOut])
def list_plans(request: HttpRequest, response: HttpResponse, paging: Query[Paging]) -> list[Plan]:
    return paging.of(Plan.objects.select_related("run"), request, response)


@router.post("/plans", response={201: PlanOut})
def create_plan(request: HttpRequest, body: PlanIn) -> Status[Plan]:
    """An agent reads the repository and proposes tasks. With none installed, it is a plain outline."""
    return Status(201, services.propose(**body.given()))


@router.get("/plans/{plan_id}", response=PlanOut)
def get_plan(request: HttpRequest, plan_id: int) -> Plan:
    write_files(plan := find(Plan, plan_id))
    return plan


@router.put("/plans/{plan_id}", response=PlanOut)
def edit_plan(request: HttpRequest, plan_id: int, body: TasksIn) -> Plan:
    return services.edit_plan(find(Plan, plan_id), body.tasks)


@router.delete("/plans/{plan_id}", response=PlanOut)
def discard_plan(request: HttpRequest, plan_id: int) -> Plan:
    return services.discard_plan(find(Plan, plan_id))


@router.post("/plans/{plan_id}/accept", response=PlanOut)
def accept_plan(request: HttpRequest, plan_id: int, body: AcceptIn | None = None) -> Plan:
    """Creates its tasks, with their checks and dependencies. That approves their commands."""
    scan()
    return services.accept_plan(find(Plan, plan_id), body.workflow if body else "")


@router.post("/plans/{plan_id}/pick", response=PlanOut)
def pick_prototype(request: HttpRequest, plan_id: int, body: PickIn) -> Plan:
    return services.pick(find(Plan, plan_id), body.task_id)


@router.post("/plans/{plan_id}/runs", response={201: PlanRunOut})
def start_plan_run(request: HttpRequest, plan_id: int, body: PlanRunIn | None = None) -> Status[PlanRun]:
    """Rehearses its commands. Only with `allow_run` are they executed."""
    return Status(201, run_plan(find(Plan, plan_id), **(body.given() if body else {})))


@router.get("/plan-runs/{plan_run_id}", response=PlanRunOut)
def get_plan_run(request: HttpRequest, plan_run_id: int) -> PlanRun:
    return find(PlanRun, plan_run_id)
