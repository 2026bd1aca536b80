"""Says when a trial's result counts, and hands it to the landing for which it does."""

import contextlib
import time

from django.db import transaction
from django.db.models import Exists, OuterRef
from django.utils.translation import gettext as _

from agents.job_queue.services import stop_job
from agents.worktrees.commits import tree_of
from agents.worktrees.models import Worktree
from reviews.landing.models import LandingPart
from reviews.landing.train.models import Trial
from reviews.verification.environment import digest_of, environment_of
from reviews.verification.models import Rules
from reviews.verification.steps import LOOK_SECONDS, Steps
from tasks.lib.errors import Refused
from tasks.models import Check, Task


def key_of(worktree: Worktree, base: str, tree: str, checks: list[Check]) -> str:
    """Digest all that a result depends on. The tree `base` decides which checks are needed, and what is counted."""
    commands = sorted((each.pk, each.command, each.paths, each.retries) for each in checks)
    return digest_of([base, tree, commands, environment_of(worktree, [each.command for each in checks])])


def result_for(part: LandingPart, tree: str, checks: list[Check], steps: Steps) -> Trial | None:
    """Return the trial that has checked exactly this, after waiting for one that is under way."""
    others = Trial.objects.active().filter(worktree__repository=part.worktree.repository)
    trial = None
    if checks and part.worktree.trials.exists():
        key, said = key_of(part.worktree, tree_of(part.store, part.base), tree, checks), None
        while (trial := Trial.objects.counting(key, part.landing).first()) and trial.is_active:
            if said != (said := trial.progress):
                steps.say(said or _("Waiting for its turn…"))
            _pause(steps)
    # A fault of the environment may have been mended.
    if trial and (trial.status == Trial.Status.SUCCEEDED or trial.is_fixable):
        return trial
    if Rules.of(part.worktree.repository).train_width == 1:  # Its checks cannot run beside a trial's.
        for other in others.all():
            with contextlib.suppress(Refused):
                stop_job(other)
        while others.exists():
            _pause(steps)
    return None


def latest_trial(task: Task) -> Trial | None:
    """Return what checking ahead last found, unless the work has been verified again since."""
    later = task.verifications.filter(created_at__gt=OuterRef("created_at"))
    return task.trials.exclude(status=Trial.Status.CANCELLED).filter(~Exists(later)).first()


def adopt(trial: Trial, steps: Steps) -> None:
    """Make a trial's steps the landing's own, as its evidence. Raise if the trial has failed."""
    with transaction.atomic():
        steps.say(_("Using the checks that ran ahead"))
        # Those that an earlier landing took have that one's number of the attempt.
        last = trial.steps.filter(attempt=trial.attempt) | trial.steps.exclude(landing=None)
        last.update(landing=steps.job, attempt=steps.job.attempt)
    if trial.status == Trial.Status.FAILED:
        raise Refused(trial.error)


def _pause(steps: Steps) -> None:
    steps.lease.require_held()
    steps.require_wanted()
    time.sleep(LOOK_SECONDS)
