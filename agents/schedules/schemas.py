"""The API's schemas for schedules. Their fields come from the model, and only what differs is listed."""

from datetime import datetime
from typing import Any

from ninja import Field, Schema
from ninja.orm.fields import TYPES
from pydantic import create_model

from agents.schedules.models import EDITABLE_FIELDS, Schedule, ScheduleRun
from tasks.lib.web.api import Body


def _editable_fields(are_required: bool) -> dict[str, Any]:
    """Return each field's type and default. `ModelSchema` would add rules, which the service applies."""
    found = {}
    for name, field in EDITABLE_FIELDS.items():
        kind = TYPES[getattr(field, "target_field", field).get_internal_type()]
        found[name] = (kind | None if field.null else kind, ... if are_required else field.get_default())
    return found


_Stored = create_model("_Stored", __base__=Schema, id=(int, ...), **_editable_fields(are_required=True))
_Given = create_model("_Given", __base__=Body, **_editable_fields(are_required=False))


class ScheduleOut(_Stored):  # type: ignore[valid-type,misc]
    action: str
    cwd: str | None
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


class ScheduleIn(_Given):  # type: ignore[valid-type,misc]
    schedule: str = Field("", description="Five cron fields.")
    timezone: str | None = None
    cwd: str | None = None
    time_limit: int | None = Field(None, ge=1)


# A `ScheduleRun`, under the name that the OpenAPI schema has published.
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
    def resolve_output(schedule_run: ScheduleRun) -> str:
        return getattr(schedule_run, "output", None) or ""


class PreviewOut(Schema):
    next_runs: list[datetime]
    timezone: str
    in_words: str


class Previewed(Schema):
    schedule: str
    timezone: str = ""
    count: int = Field(5, ge=1, le=20)
