"""Prepares a repository again after a person has allowed what the sandbox refused."""

from django.dispatch import receiver

from agents.processes.models import Process
from agents.signals import sandbox_widened
from reviews.preparation.services import prepare_again
from reviews.verification.models import Step
from tasks.lib.background import enqueue


@receiver(sandbox_widened)
def prepare_once_more(process: Process, **kwargs: object) -> None:
    step = Step.objects.filter(process=process).first()
    if step and step.preparation and not step.preparation.is_active:
        enqueue(prepare_again, step.preparation_id)
