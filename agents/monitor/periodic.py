"""Keeps the session monitor live: it follows the agents' logs and our own runs, and corrects states as time passes."""

import time

from django.core.cache import cache
from django.db import transaction

from agents.monitor import indexer, rows, states
from agents.monitor.log_changes import LogChanges
from agents.runs.models import Run
from tasks.lib.background import EACH_TURN, every
from tasks.lib.locks import locked_if_free
from tasks.lib.transactions import unannounced

SLICE_SECONDS = 0.1
RUNS_PER_SECOND = 2

changes = LogChanges()
every(EACH_TURN)(changes.read_settings)
every(EACH_TURN)(states.review)


@every(SLICE_SECONDS)
def follow_logs() -> bool:
    """Notice the logs that have changed, and read them for a moment. Return whether there is more to read."""
    changes.note()
    if changes.is_any_pending:
        deadline = time.monotonic() + SLICE_SECONDS
        with locked_if_free("monitor") as is_ours:  # Each `agentic worker` follows the logs too.
            changes.is_any_pending = is_ours
            while changes.is_any_pending and time.monotonic() < deadline:
                changes.is_any_pending = indexer.read_newest(deadline + SLICE_SECONDS)
    return changes.is_any_pending


@every(1)
def follow_runs() -> None:
    """Update the rows of runs whose agent keeps no log that we read. They take turns, so that this stays quick."""
    unlogged = Run.objects.running().filter(session__monitored__isnull=False, session__monitored__log=None)
    seqs = dict(unlogged.order_by("session__monitored__updated_at").values_list("pk", "last_seq"))
    seen = cache.get("monitored-runs", {})
    moved = [pk for pk, seq in seqs.items() if seen.get(pk) != seq][:RUNS_PER_SECOND]
    cache.set("monitored-runs", {pk: seq if pk in moved else seen.get(pk, 0) for pk, seq in seqs.items()})
    for run in Run.objects.filter(pk__in=moved).select_related("session").defer("prompt"):
        with unannounced(), transaction.atomic():
            rows.note_runs(run.session)
