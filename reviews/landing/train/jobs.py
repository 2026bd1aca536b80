"""Runs a trial as a landing would run its checks. It makes no commit on any branch, and runs no hook."""

from agents.job_queue.services import claim_job
from agents.worktrees.checkpoints.store import hand_over
from agents.worktrees.commits import throwaway_commit, tree_of
from agents.worktrees.models import Recipe
from reviews.landing.checking import checks_in, require_passes_combined
from reviews.landing.train import results
from reviews.landing.train.models import Trial
from reviews.verification import kept_setups
from reviews.verification.faults import Judge
from reviews.verification.integrity import services as integrity
from reviews.verification.integrity.audit import Audit
from reviews.verification.scratch import Scratch, without_scratches
from reviews.verification.steps import Steps, attempt_at, finish


def execute(trial_id: int, attempt: int) -> None:
    if trial := claim_job(Trial, trial_id, attempt):
        with attempt_at(trial) as steps:
            with without_scratches(steps):
                steps.require_retry_left()
                _check(trial, steps)
            finish(trial, Trial.Status.SUCCEEDED)


def commits_of(trial: Trial) -> tuple[str, str]:
    """Return commits of the expected base and of the work on top of it, which the repository's own git can read."""
    store = trial.worktree.repository.path
    base = trial.tip if tree_of(store, trial.tip) == trial.base else throwaway_commit(store, trial.base, trial.tip)
    hand_over(store, commit := throwaway_commit(store, trial.tree, base))
    return base, commit


def _check(trial: Trial, steps: Steps) -> None:
    worktree, (base, commit) = trial.worktree, commits_of(trial)
    checks = checks_in(worktree)
    # The checks or the environment may have changed since it was queued.
    trial.this_attempt().update(key=results.key_of(worktree, trial.base, trial.tree, checks), has_failed_check=False)
    inspection = integrity.inspect(worktree, base, trial.tree)
    with Judge.of(steps, worktree, base) as judge:
        scratch = Scratch(steps, Recipe.of(worktree.repository), worktree)
        with scratch.torn_down():
            kept_setups.open_and_set_up(scratch, judge, trial.tree, trial.tip)
            audit = Audit(judge, inspection, trial.work, lambda: scratch)
            require_passes_combined(
                checks, scratch, commit, audit, lambda: trial.this_attempt().update(has_failed_check=True)
            )
