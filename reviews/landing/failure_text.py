"""Tells an agent why a verification, a landing or a trial has failed."""

from reviews.landing import restacking
from reviews.landing.models import Landing
from reviews.landing.scratch import approved_work
from reviews.landing.sync import merging_in_words
from reviews.verification.models import Procedure
from tasks.lib.markdown_source import fenced

OUTPUT_SENT = 8000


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
