"""Has the autopilot look for work."""

from django.core.cache import cache

from agents.autopilot.models import Autopilot
from agents.autopilot.services import fill
from tasks.lib.background import EACH_TURN, LONG, Hosts, enqueue, every
from tasks.models import Event

# A message can die with a worker, and a task can come due with no event.
LOOK_ANYWAY_SECONDS = 10


@every(EACH_TURN, LONG, on=Hosts.HOME)
def look_for_work() -> None:
    """Enqueue a round of the autopilot whenever the timeline has moved."""
    if Autopilot.objects.on().exists() and (newest := Event.objects.newest_id()) != cache.get("autopilot-seen"):
        cache.set("autopilot-seen", newest, LOOK_ANYWAY_SECONDS)
        enqueue(fill)
