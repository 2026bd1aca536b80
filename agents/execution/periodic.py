"""Saves the checkpoint that a turn could not save at its end, as on a full disk."""

import os
from datetime import timedelta

from django.core.cache import cache
from django.utils import timezone

from agents.execution.turn_checkpoints import end_after_crash
from agents.runs.models import Run
from tasks.lib import disk
from tasks.lib.background import enqueue, every

GIVE_UP_AFTER = timedelta(days=1)
SECONDS_BETWEEN_TRIES = 60


@every(4)
def offer_missing_checkpoints() -> None:
    """Enqueue the checkpoint of each ended turn that lacks one, and so has no list of changed files."""
    ended = Run.objects.filter(after=None, before__created_at__gt=timezone.now() - GIVE_UP_AFTER).exclude(ended_at=None)
    for run_id, folder in ended.values_list("pk", "before__path"):
        is_possible = os.path.isdir(folder) and not disk.full(folder, *disk.own_folders())
        if is_possible and cache.add(f"checkpoint-of-run-{run_id}", True, SECONDS_BETWEEN_TRIES):
            enqueue(end_after_crash, run_id)
