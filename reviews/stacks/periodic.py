"""Takes up the moves of handed-in work whose message was lost. A workflow's own are the engine's."""

from reviews.stacks import jobs
from tasks.lib.background import LONG, Hosts, enqueue_long, every


@every(60, LONG, on=Hosts.HOME)
def follow_handed_in_work() -> None:
    for pk in jobs.handed_in().values_list("pk", flat=True):
        enqueue_long(jobs.follow, pk)
