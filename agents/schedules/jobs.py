"""Starts schedules. A schedule's time moves on in the transaction that notes its run, so no two workers start it."""

import os

from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from agents.options import SCHEDULE_TIMEOUT
from agents.processes.environment import own_environment
from agents.processes.models import Process
from agents.processes.services import start_process
from agents.runs.services import start_run
from agents.schedules.cron import next_times
from agents.schedules.models import Schedule, ScheduleRun
from agents.workflows.services import enroll
from tasks.lib import provenance
from tasks.lib.errors import Refused, find
from tasks.lib.locks import locked
from tasks.models import Repository, Task
from tasks.services.creation import create_task
from tasks.services.done_rule import require_open
from tasks.services.timeline import record

MOST_AT_ONCE = 100


def fire_due() -> None:
    """Start the schedules that are due. After any downtime each runs once, and its next time counts from now."""
    for schedule in Schedule.objects.filter(next_run_at__lte=timezone.now())[:MOST_AT_ONCE]:
        now, row = timezone.now(), Schedule.objects.filter(pk=schedule.pk)
        try:
            next_at, error = next_times(schedule.schedule, schedule.timezone, now)[0], ""
        except (Refused, LookupError) as cause:  # Its time zone is gone from this machine.
            next_at, error = None, str(cause)
        with transaction.atomic():
            if not row.filter(next_run_at=schedule.next_run_at).update(next_run_at=next_at):
                continue
            if _is_running(schedule):
                row.update(skipped_at=now)
            else:
                _note(schedule, error=error)
    for schedule_run in ScheduleRun.objects.unstarted()[
        :MOST_AT_ONCE
    ]:  # Also one that a crash cut off before it began.
        _begin(schedule_run)


def run_now(schedule: Schedule) -> ScheduleRun:
    """Start a schedule by hand. Its next time stays as it is."""
    provenance.require_person(_("Only a person can run a schedule."))
    with transaction.atomic():
        if _is_running(schedule):
            raise Refused(_("“%(name)s” is still running; wait for it, or stop it.") % {"name": schedule})
        schedule_run = _note(schedule, is_by_hand=True)
    _begin(schedule_run)
    schedule_run.refresh_from_db()
    return schedule_run


def _is_running(schedule: Schedule) -> bool:
    last = schedule.runs.values_list("pk", flat=True).first()
    return bool(last) and not ScheduleRun.objects.filter(pk=last or 0).ended().exists()


def _note(schedule: Schedule, error: str = "", is_by_hand: bool = False) -> ScheduleRun:
    Schedule.objects.filter(pk=schedule.pk).update(last_run_at=timezone.now())
    record("schedule_fired", _("Started the schedule %(name)s") % {"name": schedule}, schedule_id=schedule.pk)
    return ScheduleRun.objects.create(schedule=schedule, error=error, is_by_hand=is_by_hand)


def _begin(schedule_run: ScheduleRun) -> None:
    with locked(f"schedule-{schedule_run.schedule_id}"):
        if not (
            unstarted := ScheduleRun.objects.unstarted().filter(pk=schedule_run.pk).select_related("schedule").first()
        ):
            return
        try:
            (_start_command if unstarted.schedule.command else _start_agent)(unstarted)
        except Refused as cause:
            with transaction.atomic():
                ScheduleRun.objects.filter(pk=schedule_run.pk).update(error=str(cause))
                facts = {"name": unstarted.schedule, "cause": cause}
                record(
                    "schedule_failed",
                    _("%(name)s could not start. %(cause)s") % facts,
                    schedule_id=schedule_run.schedule_id,
                )


def _start_command(schedule_run: ScheduleRun) -> None:
    schedule, env = schedule_run.schedule, own_environment() | {"GIT_TERMINAL_PROMPT": "0"}
    cwd = find(Repository, schedule.repository_id).path if schedule.repository_id else schedule.cwd
    fields = {"cwd": cwd or os.path.expanduser("~"), "label": schedule.name, "time_limit": _time_limit(schedule)}
    with transaction.atomic():
        schedule_run.process = start_process(Process.Kind.SCHEDULE, schedule.command, None, env=env, **fields)
        schedule_run.save()


def _start_agent(schedule_run: ScheduleRun) -> None:
    schedule, row = schedule_run.schedule, ScheduleRun.objects.filter(pk=schedule_run.pk)
    with transaction.atomic():
        task = _task_for(schedule_run)
        row.update(task=task)
        if task and schedule.workflow:
            row.update(enrollment=enroll(task, schedule.workflow, schedule.harness_id, schedule.permissions))
            return
    start_run(
        task,
        schedule.prompt,
        harness_id=schedule.harness_id,
        permissions=schedule.permissions,
        cwd=schedule.cwd or None,
        time_limit=_time_limit(schedule),
        also=lambda run: row.update(run=run),
    )


def _task_for(schedule_run: ScheduleRun) -> Task | None:
    schedule = schedule_run.schedule
    if task_id := schedule_run.task_id or schedule.task_id:
        require_open(task := find(Task, task_id))
        return task
    if not schedule.repository_id:
        return None
    title = f"{schedule.name}, {timezone.localtime(schedule_run.started_at):%Y-%m-%d %H:%M}"
    description = schedule.prompt if schedule.workflow else ""
    # In progress from the start, so that the autopilot does not take it too.
    return create_task(title, description=description, repository_ids=[schedule.repository_id], status="in_progress")


def _time_limit(schedule: Schedule) -> int:
    return schedule.time_limit or SCHEDULE_TIMEOUT.get()
