"""Registers preparations with the job queue."""

from agents.job_queue.kinds import JobKind, at_home
from reviews.preparation.models import Preparation
from reviews.verification import steps

JobKind(Preparation, at_home(Preparation.objects.queued), steps.recover)
