from django.db import transaction
from django_q.tasks import async_task

from agents.autopilot.models import Autopilot
from tasks.models import Event

# In ticks. A message can die with a worker, and a task can come due with no event.
LOOK_ANYWAY = 10


class Ticker:
    """Has the autopilot look for work whenever the timeline has moved."""

    def __init__(self) -> None:
        self._seen, self._quiet = 0, 0

    def tick(self) -> None:
        if not Autopilot.objects.on().exists():
            return
        newest = Event.objects.newest_id()
        self._quiet += 1
        if newest != self._seen or self._quiet >= LOOK_ANYWAY:
            self._seen, self._quiet = newest, 0
            with transaction.atomic():
                async_task("agents.autopilot.services.fill", cluster="jobs")
