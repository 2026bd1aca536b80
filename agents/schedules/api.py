from django.db.models.functions import Right
from django.http import HttpRequest, HttpResponse
from django.utils import timezone
from ninja import Query, Router, Status

from agents.schedules import cron, services
from agents.schedules.jobs import run_now
from agents.schedules.models import Schedule, ScheduleRun, ScheduleRunQuerySet
from agents.schedules.schemas import FiringOut, Previewed, PreviewOut, ScheduleIn, ScheduleOut
from tasks.lib.errors import find
from tasks.lib.web.api import Paging

router = Router(tags=["schedules"])

OUTPUT_SHOWN = 20_000


def _schedule_runs() -> ScheduleRunQuerySet:
    return ScheduleRun.objects.listed().annotate(output=Right("process__log", OUTPUT_SHOWN))


@router.get("/schedules", response=list[ScheduleOut])
def list_schedules(request: HttpRequest, response: HttpResponse, paging: Query[Paging]) -> list[Schedule]:
    return paging.of(Schedule.with_last_run(), request, response)


@router.post("/schedules", response={201: ScheduleOut})
def create_schedule(request: HttpRequest, body: ScheduleIn) -> Status[Schedule]:
    """Adds a schedule that runs a `command`, or starts a `prompt` or a `workflow`."""
    return Status(201, services.save_schedule(Schedule(), **body.model_dump()))


@router.get("/schedules/preview", response=PreviewOut)
def preview_schedule(request: HttpRequest, asked: Query[Previewed]) -> dict[str, object]:
    zone = cron.zone_named(asked.timezone)
    times = cron.next_times(asked.schedule, zone, timezone.now(), asked.count)
    return {"next_runs": times, "timezone": zone, "in_words": cron.in_words(asked.schedule)}


@router.get("/schedules/runs", response=list[FiringOut])
def list_all_schedule_runs(request: HttpRequest, response: HttpResponse, paging: Query[Paging]) -> list[ScheduleRun]:
    """The runs of every schedule, newest first."""
    return paging.of(_schedule_runs(), request, response)


@router.get("/schedules/runs/{run_id}", response=FiringOut)
def get_schedule_run(request: HttpRequest, run_id: int) -> ScheduleRun:
    return find(_schedule_runs(), run_id)


@router.get("/schedules/{schedule_id}", response=ScheduleOut)
def get_schedule(request: HttpRequest, schedule_id: int) -> Schedule:
    return find(Schedule.with_last_run(), schedule_id)


@router.patch("/schedules/{schedule_id}", response=ScheduleOut)
def update_schedule(request: HttpRequest, schedule_id: int, body: ScheduleIn) -> Schedule:
    return services.save_schedule(find(Schedule, schedule_id), **body.given())


@router.delete("/schedules/{schedule_id}", response={204: None})
def remove_schedule(request: HttpRequest, schedule_id: int) -> Status[None]:
    services.remove_schedule(find(Schedule, schedule_id))
    return Status(204, None)


@router.post("/schedules/{schedule_id}/restore", response=ScheduleOut)
def restore_schedule(request: HttpRequest, schedule_id: int) -> Schedule:
    return services.remove_schedule(find(Schedule.with_removed.all(), schedule_id), undo=True)


@router.post("/schedules/{schedule_id}/run", response={201: FiringOut})
def run_schedule(request: HttpRequest, schedule_id: int) -> Status[ScheduleRun]:
    """Starts the schedule now, also if it is not enabled. It is refused while the last run is under way."""
    return Status(201, find(_schedule_runs(), run_now(find(Schedule, schedule_id)).pk))


@router.get("/schedules/{schedule_id}/runs", response=list[FiringOut])
def list_schedule_runs(
    request: HttpRequest, response: HttpResponse, schedule_id: int, paging: Query[Paging]
) -> list[ScheduleRun]:
    """The schedule's runs, newest first."""
    return paging.of(
        _schedule_runs().filter(schedule=find(Schedule.with_removed.all(), schedule_id)), request, response
    )
