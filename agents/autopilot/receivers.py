from django.dispatch import receiver

from agents.autopilot.selection import at_work
from agents.signals import harness_held
from agents.workflows.wake_ups import wake


@receiver(harness_held)
def look_for_a_second_agent(**kwargs: object) -> None:
    wake(at_work().filter(autopilot__fallback_harness__isnull=False))
