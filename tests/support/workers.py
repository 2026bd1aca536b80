"""The workers' jobs, run in the test's own process. It needs `committing_db`, since they have threads."""

import os
import time

from django.conf import settings
from django.utils import timezone
from django.utils.module_loading import import_string
from django_q.models import OrmQ
from django_q.signing import SignedPackage

from agents.job_queue import dispatcher
from agents.job_queue.models import Worker
from agents.processes.models import Process
from reviews.landing.models import Landing
from reviews.verification.models import Verification

# It lasts for as long as any check has a pass.
ENDLESS = "reviews.verification.staleness.watch"


def work_off(seconds=60):
    """Do what is queued, and what that queues, until nothing is left."""
    deadline = time.monotonic() + seconds
    Worker.objects.update_or_create(
        host=settings.HOST_NAME, pid=os.getpid(), defaults={"slots": 4, "heartbeat_at": timezone.now()}
    )
    dispatcher.dispatch()
    while any(each.objects.active().exists() for each in (Landing, Verification, Process)) or OrmQ.objects.exists():
        assert time.monotonic() < deadline, "the jobs never ended"
        Worker.objects.update(heartbeat_at=timezone.now())
        for message in OrmQ.objects.order_by("pk"):
            job = SignedPackage.loads(message.payload)
            message.delete()
            if job["func"] != ENDLESS:
                import_string(job["func"])(*job["args"])
        time.sleep(0.02)
