"""How preparing a repository goes on after a person has allowed what it lacked."""

from django.dispatch import receiver
from django_q.tasks import async_task

from agents.jobs.kinds import JobKind
from agents.processes.models import Process
from agents.signals import (
    sandbox_widened,
)
from reviews.preparation.models import Preparation
from reviews.verification import steps
from reviews.verification.models import Step

JobKind(Preparation, Preparation.objects.queued, steps.recover)


@receiver(sandbox_widened)
def prepare_once_more(process: Process, **kwargs: object) -> None:
    step = Step.objects.filter(process=process).first()
    if step and step.preparation and not step.preparation.is_active:
        async_task("reviews.preparation.services.prepare_again", step.preparation_id, cluster="jobs")
