"""Saves and removes schedules, and prunes their history."""

from datetime import datetime, timedelta
from typing import TypedDict, Unpack

from django.db import transaction
from django.db.models import CharField, Exists, OuterRef, TextField
from django.utils import timezone
from django.utils.translation import gettext as _

from agents.harnesses.services import choose_harness, choose_policy
from agents.options import LOG_DAYS
from agents.runs.sessions.services import existing_folder
from agents.schedules.cron import next_times, zone_named
from agents.schedules.models import EDITABLE_FIELDS, Schedule, ScheduleRun
from agents.workflows.catalog import Catalog
from tasks.lib import provenance
from tasks.lib.errors import Invalid, find, validate
from tasks.lib.transactions import delete_in_batches
from tasks.models import Repository, Task
from tasks.services.timeline import record

TIMING = ("schedule", "timezone", "enabled", "removed_at")
TEXTS = [name for name, field in EDITABLE_FIELDS.items() if isinstance(field, CharField | TextField)]


class ScheduleFields(TypedDict, total=False):
    """The values that a write to a schedule may give."""

    name: str
    schedule: str
    timezone: str | None
    enabled: bool
    command: str
    cwd: str | None
    prompt: str
    workflow: str
    task_id: int | None
    repository_id: int | None
    harness_id: str | None
    permissions: str
    time_limit: int | None
    removed_at: datetime | None


def save_schedule(schedule: Schedule, /, **fields: Unpack[ScheduleFields]) -> Schedule:
    """Check and store a schedule. Only what is given is set, so an edit never undoes a run that came meanwhile."""
    provenance.require_person(_("Only a person can change a schedule."))
    if cwd := fields.get("cwd"):
        fields["cwd"] = existing_folder(cwd.strip())
    with transaction.atomic():
        if schedule.pk:
            schedule.refresh_from_db(from_queryset=Schedule.with_removed.all())
        timing = [getattr(schedule, name) for name in TIMING]
        for name, value in fields.items():
            setattr(schedule, name, str(value or "").replace("\r\n", "\n").strip() if name in TEXTS else value)
        schedule.schedule, schedule.timezone = " ".join(schedule.schedule.split()), zone_named(schedule.timezone)
        next_at = next_times(schedule.schedule, schedule.timezone, timezone.now())[0]
        if fields.keys() - set(TIMING):  # One that has become unusable can still be turned off.
            _check(schedule)
        if not schedule.pk or timing != [getattr(schedule, name) for name in TIMING]:
            schedule.next_run_at = next_at if schedule.enabled and not schedule.removed_at else None
        schedule.save()
        message = _("Removed the schedule %(name)s") if schedule.removed_at else _("Saved the schedule %(name)s")
        record("schedule_saved", message % {"name": schedule}, schedule_id=schedule.pk)
    return find(Schedule.with_last_run(), schedule.pk) if not schedule.removed_at else schedule


def remove_schedule(schedule: Schedule, undo: bool = False) -> Schedule:
    """Hide a schedule, or with `undo` bring it back. A run that is under way goes on."""
    return save_schedule(schedule, removed_at=None if undo else timezone.now())


def turn_off_for_lack_of_agent(schedule: Schedule) -> None:
    """Turn off a schedule whose agent is being deleted. Else the default agent would run it, with its permissions."""
    Schedule.with_removed.filter(pk=schedule.pk).update(enabled=False, next_run_at=None)
    message = _("Turned off the schedule %(name)s, since its agent was deleted") % {"name": schedule}
    record("schedule_saved", message, schedule_id=schedule.pk)


def _check(schedule: Schedule) -> None:
    if bool(schedule.command) == bool(schedule.prompt or schedule.workflow):
        raise Invalid(_("Give either a command, or a prompt or a workflow."))
    task = find(Task, schedule.task_id) if schedule.task_id else None
    repository = find(Repository, schedule.repository_id) if schedule.repository_id else None
    if sum(map(bool, (task, repository, schedule.cwd))) > 1:
        raise Invalid(_("Give only one of a task, a repository and a folder."))
    if schedule.command and task:
        raise Invalid(_("A command runs in a folder or a repository, not on a task."))
    schedule.permissions = choose_policy(schedule.permissions)
    if schedule.workflow:
        if not task and not repository:
            raise Invalid(_("A workflow needs a task, or a repository for a new task each time."))
        Catalog(next(iter(task.repository_ids), None) if task else schedule.repository_id).definition(schedule.workflow)
    if schedule.harness_id:
        choose_harness(schedule.harness_id)
    validate(schedule)


def prune_history() -> None:
    """Delete the old runs of schedules. Each schedule's last one stays, and the failure that the inbox lists."""
    later = ScheduleRun.objects.filter(schedule=OuterRef("schedule"), pk__gt=OuterRef("pk"))
    old = ScheduleRun.objects.ended(before=timezone.now() - timedelta(days=LOG_DAYS.get())).filter(Exists(later))
    delete_in_batches(old.exclude(pk__in=list(ScheduleRun.objects.first_failures().values_list("pk", flat=True))))
