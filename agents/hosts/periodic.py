"""Has another host remove the copies that it no longer needs."""

from django.conf import settings

from agents.hosts.clones import tidy_up
from agents.job_queue.dispatcher import own_queue
from tasks.lib.background import LONG, enqueue_long, every


@every(60 if settings.IS_AWAY else 0, LONG)
def offer_tidying() -> None:
    enqueue_long(tidy_up, queue=own_queue())
