"""Sends a failure, or a pull request's feedback, back to the agent."""

from collections.abc import Callable, Collection
from dataclasses import dataclass

from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from agents.acp.policy import Policy
from agents.context.material import NOTICE, material
from agents.runs.models import Run
from agents.runs.services import start_run
from agents.worktrees.models import Worktree
from items.models.item import PULL_REQUEST, Item, Source
from reviews.comments.models import Forwarded
from reviews.landing.models import Landing
from reviews.verification.models import Procedure
from tasks.lib.errors import Refused
from tasks.lib.locks import locked
from tasks.lib.markdown_source import fenced
from tasks.models import Task
from tasks.services.timeline import record

OUTPUT_SENT = 8000
MOST_REMARKS = 100


def follow_up(task: Task, prompt: str, worktree: Worktree | None, also: Callable[[Run], None]) -> Run:
    """Prompt the session that did the work, with its model. The policies `auto` and `read` are not carried over."""
    worktree = worktree if worktree and not worktree.removed_at else None
    runs = task.runs.chats().defer("prompt").with_session()
    last = (runs.filter(session__worktree=worktree) if worktree else runs).first()
    if not last:
        return start_run(task, prompt, worktree_id=worktree.pk if worktree else None, also=also)
    return start_run(
        task,
        prompt,
        harness_id=last.session.harness_id,
        worktree_id=worktree.pk if worktree else None,
        model=last.model,
        permissions=None if last.permissions in (Policy.AUTO, Policy.READ) else last.permissions,
        also=also,
    )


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
        how = f"git {'rebase' if part.method == 'rebase' else 'merge'} {part.branch}"
        paragraphs.append(f"In {part.worktree.path}, commit your work, then bring in the newest base with `{how}`.")
        if part.conflicts:
            paragraphs += [
                "Resolve the conflicts there, keeping what both sides meant:",
                fenced("\n".join(part.conflicts)),
            ]
    for step in job.fixable_steps or job.failed_steps:
        process = step.process
        paragraphs.append(
            f"{step.label}: {step.error or 'It changed tracked files.'}\n"
            + fenced(f"$ {process.command[:2000]}\n{process.log[-OUTPUT_SENT:]}")
        )
    return "\n\n".join([*paragraphs, "Fix the cause. Do not weaken a test or a check to make it pass."])


@dataclass
class Remark:
    item: Item
    key: str
    author: str
    about: str
    text: str
    is_sent: bool = False

    @property
    def id(self) -> str:
        return f"{self.item.pk}:{self.key}"


def pull_requests_of(task: Task) -> list[Item]:
    links = task.associations.live().filter(item__source=Source.GITHUB, item__kind=PULL_REQUEST, item__state="OPEN")
    return [link.item for link in links.select_related("item").defer("item__sync", "imported_text")[:10]]


def remarks_of(task: Task, pull_requests: list[Item]) -> list[Remark]:
    """List the failed CI jobs and the comments of a task's open pull requests."""
    sent = set(task.forwarded.values_list("item", "key")) if pull_requests else set()
    found = []
    for item in pull_requests:
        failed = [job for job in item.metadata.get("ci", {}).get("jobs", []) if job["state"] == "failed"]
        found += [Remark(item, job["id"], "CI", job["name"], f"{job['text']}\n{job['url']}".strip()) for job in failed]
        found += [
            Remark(item, each["id"], each["author"], each["about"], each["text"])
            for each in item.messages
            if each["text"]
        ]
    for remark in found:
        remark.is_sent = (remark.item.pk, remark.key) in sent
    return found


def forward(task: Task, ids: Collection[str] | None = None) -> Run:
    """Send the remarks with these `ids`, or all new ones, to the agent. None is sent twice."""
    with locked(f"feedback-{task.pk}"):
        new = [each for each in remarks_of(task, pull_requests_of(task)) if not each.is_sent]
        if not (chosen := [each for each in new if ids is None or each.id in ids][:MOST_REMARKS]):
            raise Refused(_("There is no new feedback to send."))
        quoted = [
            material(f"{each.author} on {each.item.external_id} {each.about}\n{each.text[:4000]}") for each in chosen
        ]
        request = "The pull request has drawn this feedback. Fix what is right in it, and say what you left and why."

        def note(run: Run) -> None:
            Forwarded.objects.bulk_create(
                Forwarded(task=task, item=each.item, key=each.key, run=run) for each in chosen
            )
            words = ngettext(
                "Sent the agent %(count)s point from the pull request",
                "Sent the agent %(count)s points from the pull request",
                len(chosen),
            )
            # A failed job is no person's feedback, so it is no intervention.
            type = "review_sent" if any(each.author != "CI" for each in chosen) else "failure_sent"
            record(type, words % {"count": len(chosen)}, task.pk, run_id=run.pk)

        worktree = task.worktrees.active().filter(branch=chosen[0].item.metadata.get("branch") or "").first()
        return follow_up(task, "\n\n".join([request, NOTICE, *quoted]), worktree, note)
