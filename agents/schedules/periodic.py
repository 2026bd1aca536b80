"""Starts the schedules whose time has come."""

from django.utils import timezone

from agents.options import SCHEDULE_TICK
from agents.schedules.jobs import fire_due
from agents.schedules.models import Schedule, ScheduleRun
from tasks.lib.background import enqueue, every


@every(SCHEDULE_TICK.get)
def offer_due() -> None:
    if Schedule.objects.filter(next_run_at__lte=timezone.now()).exists() or ScheduleRun.objects.unstarted().exists():
        enqueue(fire_due)
