"""Chooses the agent that takes over a step of the autopilot when its own has met a usage limit."""

from datetime import timedelta

from django.utils import timezone

from agents.harnesses.models import Harness
from agents.workflows.models import Visit

# A shorter wait is cheaper than a new session, which has to read everything again.
WORTH_WAITING = timedelta(minutes=5)
TAKING_OVER = (
    "Another agent has worked on this step, and met its usage limit. What it did is in the current directory, perhaps "
    "half finished. Look at `git status`, `git diff` and `git log` first, and go on from there."
)


def stand_in_for(harness: Harness | None, visit: Visit) -> Harness | None:
    """Return the other of the task's two agents, if that is free and `harness` is held back for long.

    A step that names its agent keeps it, since a workflow may count on two steps having different ones.
    """
    enrollment = visit.enrollment
    if visit.step.harness or not (enrollment.autopilot and enrollment.autopilot.fallback_harness_id):
        return None
    if not (harness and harness.held_until and harness.held_until > timezone.now() + WORTH_WAITING):
        return None
    pair = Harness.objects.filter(pk__in=[enrollment.harness_id, enrollment.autopilot.fallback_harness_id])
    return next((each for each in pair if each.is_available and not each.is_held), None)
