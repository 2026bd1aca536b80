"""Sends a failed verification or landing back to the agent."""

from django.utils.translation import gettext as _

from agents.runs.follow_ups import follow_up
from agents.runs.models import Run
from reviews.landing.failure_text import failure_in_words
from reviews.landing.models import Landing
from reviews.verification.models import Procedure
from tasks.lib.errors import Refused
from tasks.lib.locks import locked


def ask_to_fix(job: Procedure) -> Run:
    """Send a failure to the agent, once. A person may also send one that the base has too."""
    with locked(f"feedback-{job.task_id}"):
        job.refresh_from_db()
        if job.fix:
            return job.fix
        conflicted = [part for part in job.parts.all() if part.conflicts] if isinstance(job, Landing) else []
        if job.status != job.Status.FAILED or not (job.is_fixable or job.fails_on_base):
            raise Refused(_("%(name)s has no failure that an agent could fix.") % {"name": job})
        worktree = conflicted[0].worktree if conflicted else job.failed_steps[0].process.worktree

        def note(run: Run) -> None:
            type(job)._default_manager.filter(pk=job.pk).update(fix=run)

        return follow_up(job.task, failure_in_words(job), worktree, note)
