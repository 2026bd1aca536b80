"""Follows the tasks' pull requests at an interval."""

from reviews.options import PULL_REQUEST_INTERVAL
from reviews.pull_requests import jobs
from tasks.lib.background import Hosts, enqueue_long, every


@every(PULL_REQUEST_INTERVAL.get, on=Hosts.HOME)
def offer_following() -> None:
    if jobs.watched_items().exists():
        enqueue_long(jobs.follow)
