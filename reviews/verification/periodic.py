"""Keeps the passes of checks watched."""

from reviews.verification import staleness
from tasks.lib.background import EACH_TURN, enqueue, every
from tasks.lib.locks import locked_if_free


@every(EACH_TURN)
def offer_watch() -> None:
    """Start the job that notices stale passes, unless it runs or no check has a pass."""
    with locked_if_free(staleness.LOCK) as is_unwatched:
        is_needed = is_unwatched and staleness.passed_checks().exists()
    if is_needed:
        enqueue(staleness.watch)
