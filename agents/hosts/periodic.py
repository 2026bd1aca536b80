"""Has another host remove the copies that it no longer needs."""

from agents.hosts.clones import tidy_up
from agents.job_queue.dispatcher import own_queue
from tasks.lib.background import LONG, Hosts, enqueue_long, every


@every(60, LONG, on=Hosts.AWAY)
def offer_tidying() -> None:
    enqueue_long(tidy_up, queue=own_queue())
