"""How schedules react to the deletion of their agent."""

from django.db.models.signals import pre_delete
from django.dispatch import receiver

from agents.harnesses.models import Harness
from agents.schedules.models import Schedule
from agents.schedules.services import turn_off_for_lack_of_agent


@receiver(pre_delete, sender=Harness)
def turn_off_schedules(instance: Harness, **kwargs: object) -> None:
    for schedule in Schedule.with_removed.filter(harness=instance, enabled=True, command=""):
        turn_off_for_lack_of_agent(schedule)
