"""Sends a failed verification or landing back to the agent."""

from django.utils.translation import gettext as _

from agents.runs.follow_ups import follow_up
from agents.runs.models import Run
from reviews.landing import restacking
from reviews.landing.models import Landing
from reviews.landing.scratch import approved_work
from reviews.landing.sync import merging_in_words
from reviews.verification.models import Procedure
from tasks.lib.errors import Refused
from tasks.lib.locks import locked
from tasks.lib.markdown_source import fenced

OUTPUT_SENT = 8000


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


def failure_in_words(job: Procedure) -> str:
    paragraphs = [f"{job} failed. {job.error}"]
    for part in job.parts.all() if isinstance(job, Landing) and job.kind == Landing.Kind.LAND else []:
        base = part.present_base()
        name = base.remote_name if part.landing.pushes else base.name_of(base.newest)
        how = f"`git {'rebase' if part.method == 'rebase' else 'merge'} {name}`"
        if way_back := restacking.way_back(approved_work(part), part.base or base.newest):
            how = f"`git merge {way_back.commit}`"
        paragraphs += merging_in_words(part.worktree, how, part.conflicts)
    for step in job.fixable_steps or job.failed_steps:
        process = step.process
        paragraphs.append(
            f"{step.label}: {step.error or 'It changed tracked files.'}\n"
            + fenced(f"$ {process.command[:2000]}\n{process.log[-OUTPUT_SENT:]}")
        )
    return "\n\n".join([*paragraphs, "Fix the cause. Do not weaken a test or a check to make it pass."])
