"""What the short-job cluster does for the desk every few seconds."""

import contextlib
import os
import time

from django.db import transaction
from django_q.tasks import async_task

from reviews import options
from reviews.review_queue import lookups, scan
from reviews.review_queue.models import PullRequest, Undecided
from reviews.store import layout
from tasks.lib.locks import locked_if_free

# The pause is this many times the work, so that a large store takes at most a hundredth of a core.
PAUSE_FACTOR = 100
# A pull request may have been closed meanwhile.
COUNT_AGAIN_SECONDS = 300


class Ticker:
    def __init__(self) -> None:
        self._scan_at = self._look_at = self._count_at = 0.0
        self._feedback: int | None = None

    def tick(self) -> None:
        now = time.monotonic()
        jobs: list[tuple[str, ...]] = []
        if (seconds := options.SCAN_TICK.get()) and now >= self._scan_at + seconds * bool(self._scan_at):
            self._scan_at = now
            jobs += [("reviews.review_queue.scan.scan", "background")] if scan.is_due() else []
        if now >= self._look_at:
            seen, self._feedback = self._feedback, _feedback_files()
            self._look_at = now + PAUSE_FACTOR * (time.monotonic() - now)
            if seen != self._feedback or (self._feedback and now >= self._count_at):
                self._count_at = now + COUNT_AGAIN_SECONDS
                jobs += (
                    [("reviews.review_queue.cards.mirror",)]
                    if seen or self._feedback or Undecided.objects.exists()
                    else []
                )
        with locked_if_free(lookups.LOCK) as is_idle:
            jobs += (
                [("reviews.review_queue.lookups.look_up",)]
                if is_idle and PullRequest.objects.exclude(wanted_at=None).exists()
                else []
            )
        for job in jobs:
            with transaction.atomic():
                async_task(*job, cluster="jobs")


def _feedback_files() -> int:
    """It changes when any of them does, and is 0 with none."""
    found = []
    for folder in layout.folders():
        if os.path.isdir(f"{folder.path}/{layout.FEEDBACK}"):
            with contextlib.suppress(OSError):
                found.append(layout.files_in(folder, f"{layout.FEEDBACK}/"))
    return hash(tuple(found)) if found else 0
