"""Fetches the bases of open work at an interval."""

from agents.options import FETCH_INTERVAL
from agents.worktrees.fetching import bases_of_open_work, fetch_unhurried
from tasks.lib.background import Hosts, enqueue_long, every


@every(FETCH_INTERVAL.get, on=Hosts.HOME)
def follow_bases() -> None:
    for repository_id, name in bases_of_open_work():
        enqueue_long(fetch_unhurried, repository_id, name)
