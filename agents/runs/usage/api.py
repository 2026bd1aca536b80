from datetime import date

from django.http import HttpRequest
from ninja import Field, Query, Router, Schema

from agents.runs.schemas import UsageOut
from agents.runs.usage import totals
from tasks.lib.errors import find
from tasks.models import Task

router = Router(tags=["usage"])


class DayOut(UsageOut):
    day: date


class TaskUsageOut(UsageOut):
    task_id: int | None
    title: str | None
    # For runs with no task: `chat`, `plan`, `research` and so on.
    kind: str | None = Field(alias="run_kind")


class UsageReportOut(Schema):
    total: UsageOut
    days: list[DayOut]
    tasks: list[TaskUsageOut]


@router.get("/usage", response=UsageReportOut)
def get_usage(
    request: HttpRequest, days: int = Query(30, ge=1, le=3660), task_id: int | None = None
) -> dict[str, object]:
    """Tokens and US dollars of the last `days`: in all, by day, and for the 100 costliest tasks."""
    runs = totals.runs_of_last(days)
    runs = runs.filter(task=find(Task, task_id)) if task_id else runs
    return {"total": totals.total(runs), "days": totals.by_day(runs), "tasks": totals.by_task(runs, 100)}
