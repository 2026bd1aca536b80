"""Keeps the review queue and the feedback up to date."""

import contextlib
import os
import time

from django.core.cache import cache

from reviews import options
from reviews.review_queue import cards, lookups, scan
from reviews.review_queue.models import PullRequest, Undecided
from reviews.store import layout
from tasks.lib.background import EACH_TURN, enqueue, every
from tasks.lib.locks import locked_if_free

# The pause is this many times the work, so that a large store takes at most a hundredth of a core.
PAUSE_FACTOR = 100
# A pull request may have been closed meanwhile.
COUNT_AGAIN_SECONDS = 300


@every(options.SCAN_TICK.get)
def offer_scan() -> None:
    if scan.is_due():
        enqueue(scan.scan, "background")


@every(EACH_TURN)
def offer_lookups() -> None:
    with locked_if_free(lookups.LOCK) as is_idle:
        is_wanted = is_idle and PullRequest.objects.exclude(wanted_at=None).exists()
    if is_wanted:
        enqueue(lookups.look_up)


@every(EACH_TURN)
def follow_feedback() -> None:
    """Have the undecided feedback counted again when its files have changed."""
    if cache.get("feedback-pause"):
        return
    began, files = time.monotonic(), _feedback_files()
    cache.set("feedback-pause", True, PAUSE_FACTOR * (time.monotonic() - began))
    if files != cache.get("feedback-files"):
        cache.set("feedback-files", files, COUNT_AGAIN_SECONDS)
        if files or Undecided.objects.exists():
            enqueue(cards.mirror)


def _feedback_files() -> int:
    """Return a number that changes when any feedback file does, and is 0 with none."""
    found = []
    for folder in layout.folders():
        if os.path.isdir(f"{folder.path}/{layout.FEEDBACK}"):
            with contextlib.suppress(OSError):
                found.append(layout.files_in(folder, f"{layout.FEEDBACK}/"))
    return hash(tuple(found)) if found else 0
