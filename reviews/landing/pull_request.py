"""Commits and pushes a task's branch, and opens its pull request or brings that up to date."""

import shlex
from typing import TypedDict

from django.db import transaction
from django.utils.translation import gettext as _

from agents.worktrees.commits import tree_of
from items.errors import FetchFailed
from items.forges.base import Forge, Head
from items.forges.registry import forge_of_remote
from items.models import Item
from items.refresh.queue import want
from items.services.items import add_item
from items.services.links import associate
from reviews.diffs.work import Work
from reviews.landing import obstacles
from reviews.landing.description import description, with_evidence
from reviews.landing.hooks import GIT_ENVIRONMENT, HookedGit, PushFailed
from reviews.landing.models import Landing, LandingPart
from reviews.landing.scratch import approved_work
from reviews.signals import pull_request_opened
from reviews.verification.staleness import expire_stale
from reviews.verification.steps import Steps, finish
from tasks.lib.branches import main_remote
from tasks.lib.errors import Invalid, Refused, find
from tasks.lib.git import git, resolve_commit, without_inner_repositories
from tasks.models import Repository, Task
from tasks.services.repositories import present_remote


class PullRequestFields(TypedDict, total=False):
    """What is asked of a pull request. One that is open already keeps whatever is not given."""

    title: str
    body: str
    is_draft: bool
    reviewers: list[str]
    labels: list[str]
    # The ids of the pull requests that were open when it was asked for, by worktree id.
    updates: dict[str, int]


def forge_and_project(repository: Repository) -> tuple[Forge, str]:
    """Return the forge that the repository's branches are pushed to, and its `owner/name` there."""
    if not (forge := forge_of_remote(url := present_remote(repository))):
        raise Invalid(_("The remote “origin” of %(name)s is not on GitHub.") % {"name": repository})
    return forge, forge.project_of(url)


def open_all(landing: Landing, steps: Steps) -> None:
    """Push each repository's work and open its pull request. A repeat only pushes the new commits."""
    steps.require_retry_left()
    names, remarks = [], []
    for part in landing.parts.select_related("worktree__repository", "checkpoint"):
        proposal = Proposal(part, steps)
        names.append(proposal.perform().external_id)
        remarks += proposal.remarks
    with transaction.atomic():
        landing.this_attempt().update(notice=" ".join(remarks))
        message = _("Pushed it to the pull request %(name)s") % {"name": ", ".join(names)}
        finish(landing, Landing.Status.SUCCEEDED, message=". ".join([message, *remarks[:1]]))


class Proposal:
    """One repository's pull request."""

    def __init__(self, part: LandingPart, steps: Steps) -> None:
        self.part, self.steps, self.asked = part, steps, part.landing.request
        self.forge, own = forge_and_project(repository := part.worktree.repository)
        self.project = repository.upstream_project or own
        self.head = Head(own, git(part.worktree.path, "branch", "--show-current"))
        # What was asked for and failed, although the pull request is open.
        self.remarks: list[str] = []

    def perform(self) -> Item:
        if not self.head.branch:
            raise Refused(_("The worktree is on no branch; check one out there."))
        url = self._open_one()
        self._push(self._commit(), is_open=bool(url))
        self.steps.say(_("Opening the pull request"))
        expire_stale(task := find(Task, self.part.landing.task_id))
        item = self._link(task, url or self._open(task))
        if url:
            self._edit(item, task)
        for name, add in (("reviewers", self.forge.request_reviews), ("labels", self.forge.add_labels)):
            try:
                if self.asked.get(name):
                    add(item, self.asked[name])
            except FetchFailed as cause:
                facts = {"names": ", ".join(self.asked[name]), "cause": cause}
                self.remarks.append(_("%(names)s could not be added. %(cause)s") % facts)
        with transaction.atomic():
            want(item)
        return item

    def _open_one(self) -> str:
        """Return the URL of the branch's open pull request. Refuse if it has just ended, as the work may be merged."""
        if url := self.forge.find_pull_request(self.project, self.head):
            return url
        if item := Item.objects.filter(pk=self.asked.get("updates", {}).get(str(self.part.worktree_id), 0)).first():
            with transaction.atomic():
                want(item)
            cause = _("%(name)s has just been merged or closed, so nothing was pushed. Look at it first.")
            raise Refused(cause % {"name": item.external_id})
        return ""

    def _commit(self) -> str:
        """Commit what is pending in the worktree, and return its branch's tip."""
        part, ref = self.part, f"refs/heads/{self.head.branch}"
        obstacles.require_finished_work(work := Work.of(part.worktree))
        if work.tree != approved_work(part).tree:
            raise Refused(_("The work has changed since you approved it; look at the diff, then try again."))
        if work.tree != tree_of(part.store, work.head):
            hooked, label = HookedGit(part, self.steps), _("Commit, with the repository’s hooks")
            without = map("=".join, without_inner_repositories(("add",)).items())
            commands = [shlex.join(["env", *without, "git", "add", "--all"])]
            commands.append(f"{hooked.command} commit --message={shlex.quote(part.landing.message)}")
            if error := self.steps.run(
                label, "\n".join(commands), part.worktree, hooked.kind, env=GIT_ENVIRONMENT
            ).error:
                raise Refused(f"{label}: {error}")
            made = resolve_commit(part.store, ref)
            git(part.store, "update-ref", ref, hooked.signed(made, [work.head]), made)
        return resolve_commit(part.store, ref)

    def _push(self, commit: str, is_open: bool) -> None:
        part = self.part
        try:
            HookedGit(part, self.steps).push(main_remote(part.store), commit, self.head.branch)
        except PushFailed as cause:
            if is_open and ("(fetch first)" in str(cause) or "(non-fast-forward)" in str(cause)):
                advice = _("The pull request has commits that the worktree lacks; update it from its base first.")
                raise Refused(f"{cause} {advice}") from None
            raise
        part.base, part.result = approved_work(part).fork_point(), commit

    def _open(self, task: Task) -> str:
        title = self.asked.get("title") or self.part.landing.message.partition("\n")[0]
        body = description(self.asked.get("body", ""), task)
        is_draft = self.asked.get("is_draft", False)
        return self.forge.open_pull_request(self.project, self.head, self.part.branch, title[:256], body, is_draft)

    @transaction.atomic
    def _link(self, task: Task, url: str) -> Item:
        self.part.pull_request = item = associate(task, add_item(url)).item
        self.part.save()
        pull_request_opened.send(Landing, task=task, item=item, worktree=self.part.worktree)
        return item

    def _edit(self, item: Item, task: Task) -> None:
        body, title = self.forge.read_body(item), self.asked.get("title", "")
        present = description(self.asked["body"], task) if self.asked.get("body") else with_evidence(body, task)
        if title or present != body:
            self.forge.edit(item, title=title, body=present)
