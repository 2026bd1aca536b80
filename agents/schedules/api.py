from datetime import datetime
from typing import Any

from django.db.models.functions import Right
from django.http import HttpRequest, HttpResponse
from django.utils import timezone
from ninja import Field, Query, Router, Schema, Status

from agents.schedules import cron, services
from agents.schedules.jobs import run_now
from agents.schedules.models import Firing, FiringQuerySet, Schedule
from tasks.lib.errors import find
from tasks.lib.web.api import Body, Paging

router = Router(tags=["schedules"])

OUTPUT_SHOWN = 20_000


class ScheduleOut(Schema):
    id: int
    name: str
    schedule: str
    timezone: str
    enabled: bool
    action: str
    command: str
    cwd: str | None
    prompt: str
    workflow: str
    task_id: int | None
    repository_id: int | None
    harness_id: str | None
    permissions: str
    time_limit: int | None
    next_run_at: datetime | None
    last_run_at: datetime | None
    skipped_at: datetime | None
    last_status: str | None
    last_exit_code: int | None
    created_at: datetime
    updated_at: datetime

    @staticmethod
    def resolve_cwd(schedule: Schedule) -> str | None:
        return schedule.cwd or None


class ScheduleIn(Body):
    name: str = ""
    schedule: str = Field("", description="Five cron fields.")
    timezone: str | None = None
    enabled: bool = True
    command: str = ""
    cwd: str | None = None
    prompt: str = ""
    workflow: str = ""
    task_id: int | None = None
    repository_id: int | None = None
    harness_id: str | None = None
    permissions: str = ""
    time_limit: int | None = Field(None, ge=1)


class FiringOut(Schema):
    id: int
    scheduled_task_id: int = Field(alias="schedule_id")
    task_name: str = Field(alias="schedule.name")
    task_command: str = Field(alias="schedule.command")
    status: str
    is_by_hand: bool
    exit_code: int | None = Field(None, alias="process.exit_code")
    error: str = Field(alias="cause")
    output: str = Field(description="The last 20,000 characters. Its process has more.")
    process_id: int | None
    run_id: int | None
    task_id: int | None
    started_at: datetime
    ended_at: datetime | None

    @staticmethod
    def resolve_output(firing: Any) -> str:
        return firing.output or ""


class PreviewOut(Schema):
    next_runs: list[datetime]
    timezone: str
    in_words: str


class Previewed(Schema):
    schedule: str
    timezone: str = ""
    count: int = Field(5, ge=1, le=20)


def _firings() -> FiringQuerySet:
    return Firing.objects.listed().annotate(output=Right("process__log", OUTPUT_SHOWN))


@router.get("/schedules", response=list[ScheduleOut])
def list_schedules(request: HttpRequest, response: HttpResponse, paging: Query[Paging]) -> Any:
    return paging.of(Schedule.with_last_run(), request, response)


@router.post("/schedules", response={201: ScheduleOut})
def create_schedule(request: HttpRequest, body: ScheduleIn) -> Any:
    """It runs a `command`, or starts a `prompt` or a `workflow`."""
    return Status(201, services.save_schedule(Schedule(), **body.model_dump()))


@router.get("/schedules/preview", response=PreviewOut)
def preview_schedule(request: HttpRequest, asked: Query[Previewed]) -> Any:
    zone = cron.zone_named(asked.timezone)
    times = cron.next_times(asked.schedule, zone, timezone.now(), asked.count)
    return {"next_runs": times, "timezone": zone, "in_words": cron.in_words(asked.schedule)}


@router.get("/schedules/runs", response=list[FiringOut])
def list_all_schedule_runs(request: HttpRequest, response: HttpResponse, paging: Query[Paging]) -> Any:
    """Newest first."""
    return paging.of(_firings(), request, response)


@router.get("/schedules/runs/{run_id}", response=FiringOut)
def get_schedule_run(request: HttpRequest, run_id: int) -> Any:
    return find(_firings(), run_id)


@router.get("/schedules/{schedule_id}", response=ScheduleOut)
def get_schedule(request: HttpRequest, schedule_id: int) -> Any:
    return find(Schedule.with_last_run(), schedule_id)


@router.patch("/schedules/{schedule_id}", response=ScheduleOut)
def update_schedule(request: HttpRequest, schedule_id: int, body: ScheduleIn) -> Any:
    return services.save_schedule(find(Schedule, schedule_id), **body.given())


@router.delete("/schedules/{schedule_id}", response={204: None})
def remove_schedule(request: HttpRequest, schedule_id: int) -> Any:
    services.remove_schedule(find(Schedule, schedule_id))
    return Status(204, None)


@router.post("/schedules/{schedule_id}/restore", response=ScheduleOut)
def restore_schedule(request: HttpRequest, schedule_id: int) -> Any:
    return services.remove_schedule(find(Schedule.with_removed.all(), schedule_id), undo=True)


@router.post("/schedules/{schedule_id}/run", response={201: FiringOut})
def run_schedule(request: HttpRequest, schedule_id: int) -> Any:
    """Now, also if it is not enabled. It is refused while the last run is under way."""
    return Status(201, find(_firings(), run_now(find(Schedule, schedule_id)).pk))


@router.get("/schedules/{schedule_id}/runs", response=list[FiringOut])
def list_schedule_runs(request: HttpRequest, response: HttpResponse, schedule_id: int, paging: Query[Paging]) -> Any:
    """Newest first."""
    return paging.of(_firings().filter(schedule=find(Schedule.with_removed.all(), schedule_id)), request, response)
