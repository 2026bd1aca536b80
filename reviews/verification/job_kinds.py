"""Registers verifications with the job queue."""

from django.db.models import Q, QuerySet

from agents.job_queue.kinds import JobKind, at_home
from reviews.verification import steps
from reviews.verification.models import Verification
from tasks.models import Gate


def startable() -> QuerySet[Verification]:
    return Verification.objects.queued().filter(Q(gate=None) | Q(gate__state=Gate.State.APPROVED))


JobKind(Verification, at_home(startable), steps.recover)
