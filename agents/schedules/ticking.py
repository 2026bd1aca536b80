import time

from django.db import transaction
from django.utils import timezone
from django_q.tasks import async_task

from agents.options import SCHEDULE_TICK
from agents.schedules.models import Firing, Schedule


class Ticker:
    def __init__(self) -> None:
        self._look_at = 0.0

    def tick(self) -> None:
        if (seconds := SCHEDULE_TICK.get()) and time.monotonic() >= self._look_at:
            self._look_at = time.monotonic() + seconds - 0.5  # Our own ticks are not quite even.
            if Schedule.objects.filter(next_run_at__lte=timezone.now()).exists() or Firing.objects.unstarted().exists():
                with transaction.atomic():
                    async_task("agents.schedules.jobs.fire_due", cluster="jobs")
