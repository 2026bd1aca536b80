"""Lists a pull request's failed CI jobs and comments, and sends them to the agent."""

from collections.abc import Callable, Collection
from dataclasses import dataclass

from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from agents.context.material import NOTICE, material
from agents.runs.follow_ups import follow_up
from agents.runs.models import Run
from items.forges.registry import forge_of
from items.models import GitHubAccount
from items.models.item import PULL_REQUEST, Item, Message, Source
from reviews.comments.models import Forwarded
from reviews.options import is_bot
from reviews.signals import feedback_sent
from tasks.lib.errors import Refused
from tasks.lib.json_types import JsonObject
from tasks.lib.locks import locked
from tasks.models import Task
from tasks.services.timeline import record

MOST_REMARKS = 100
# A matrix of jobs tends to fail for one reason, so only the first few logs are read.
MOST_LOGS = 4
APPROVED, CHANGES_REQUESTED = "approved", "changes requested"
CI, REVIEWER, BOT, OWN = "ci", "reviewer", "bot", "own"
FEEDBACK = "The pull request has drawn this feedback. Fix what is right in it, and say what you left and why."
FAILURE = "The pull request's CI has failed. Fix the cause. Do not weaken a test or a check to make it pass."


@dataclass
class Remark:
    item: Item
    key: str
    author: str
    about: str
    text: str
    # Whose it is: ci, reviewer, bot or own.
    source: str
    is_sent: bool = False
    # Its author has approved the pull request with it, or since.
    is_settled: bool = False
    job: JsonObject | None = None

    @property
    def id(self) -> str:
        return f"{self.item.pk}:{self.key}"

    @property
    def is_new(self) -> bool:
        return self.source in (CI, REVIEWER) and not (self.is_sent or self.is_settled)


def pull_requests_of(task: Task) -> list[Item]:
    links = task.associations.live().filter(item__source=Source.GITHUB, item__kind=PULL_REQUEST)
    found = links.filter(item__state__in=["OPEN", ""]).select_related("item").defer("item__sync", "imported_text")
    return [link.item for link in found[:10]]


def remarks_of(task: Task, pull_requests: list[Item]) -> list[Remark]:
    """List the failed CI jobs and the comments of a task's pull requests."""
    sent = set(task.forwarded.values_list("item", "key")) if pull_requests else set()
    login = GitHubAccount.own_login() if any(item.messages for item in pull_requests) else ""
    found = [remark for item in pull_requests for remark in (*_failures(item), *_comments(item, login))]
    for remark in found:
        remark.is_sent = (remark.item.pk, remark.key) in sent
    return found


def forward(task: Task, ids: Collection[str] | None = None) -> Run:
    """Send the remarks with these `ids`, or all new ones, to the agent. None is sent twice."""
    with locked(f"feedback-{task.pk}"):
        unsent = [each for each in remarks_of(task, pull_requests_of(task)) if not each.is_sent]
        if not (chosen := [each for each in unsent if (each.is_new if ids is None else each.id in ids)]):
            raise Refused(_("There is no new feedback to send."))
        return _send(task, chosen[:MOST_REMARKS])


def fix_ci(task: Task, item: Item, also: Callable[[Run], None] | None = None) -> Run:
    """Send a pull request's failed jobs to the agent, and no comment. While it is at them, return that run."""
    with locked(f"feedback-{task.pk}"):
        if not (failures := _failures(item)[:MOST_REMARKS]):
            raise Refused(_("No CI job of %(name)s has failed.") % {"name": item.external_id})
        sent = task.forwarded.filter(item=item, key=failures[0].key).values("run")
        return task.runs.active().filter(pk__in=sent).first() or _send(task, failures, also)


def _failures(item: Item) -> list[Remark]:
    failed = [job for job in item.metadata.get("ci", {}).get("jobs", []) if job["state"] == "failed"]
    return [
        Remark(item, job["id"], "CI", job["name"], f"{job['text']}\n{job['url']}".strip(), CI, job=job)
        for job in failed
    ]


def _comments(item: Item, login: str) -> list[Remark]:
    own = (login or item.metadata.get("author", "")).lower()
    approved_at = {each["author"]: each["at"] for each in item.messages if each["about"] == APPROVED}

    def remark(message: Message) -> Remark:
        author = message["author"]
        source = OWN if author.lower() == own else BOT if is_bot(author) else REVIEWER
        is_settled = message["at"] <= approved_at.get(author, "")
        return Remark(item, message["id"], author, message["about"], message["text"], source, is_settled=is_settled)

    return [remark(each) for each in item.messages if each["text"] or each["about"] == CHANGES_REQUESTED]


def _send(task: Task, remarks: list[Remark], also: Callable[[Run], None] | None = None) -> Run:
    quoted = [material(_in_words(each, with_log=place < MOST_LOGS)) for place, each in enumerate(remarks)]

    def note(run: Run) -> None:
        for each in remarks:
            Forwarded.objects.update_or_create(task=task, item=each.item, key=each.key, defaults={"run": run})
        words = ngettext(
            "Sent the agent %(count)s point from the pull request",
            "Sent the agent %(count)s points from the pull request",
            len(remarks),
        )
        # Only a person's feedback is an intervention.
        type = "review_sent" if any(each.source in (REVIEWER, OWN) for each in remarks) else "failure_sent"
        record(type, words % {"count": len(remarks)}, task.pk, run_id=run.pk)
        feedback_sent.send(Run, task=task)
        if also:
            also(run)

    request = FAILURE if all(each.source == CI for each in remarks) else FEEDBACK
    worktree = task.worktrees.active().filter(branch=remarks[0].item.metadata.get("branch") or "").first()
    return follow_up(task, "\n\n".join([request, NOTICE, *quoted]), worktree, note)


def _in_words(remark: Remark, with_log: bool) -> str:
    log = forge_of(remark.item).explain_failure(remark.item, remark.job) if remark.job and with_log else ""
    return f"{remark.author} on {remark.item.external_id} {remark.about}\n{remark.text[:4000]}\n{log}".strip()
