"""Has another host remove the copies that it no longer needs."""

from agents.hosts.clones import tidy_up
from agents.job_queue.dispatcher import own_queue
from agents.job_queue.this_host import this_host
from tasks.lib.background import LONG, enqueue_long, every


@every(0 if this_host.is_home else 60, LONG)
def offer_tidying() -> None:
    enqueue_long(tidy_up, queue=own_queue())
