"""Previews, proposes and merges a task's pull requests."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import Unpack

from django.db import transaction
from django.utils.translation import gettext as _

from agents.worktrees.bases import target_branch
from items.forges.registry import forge_of
from items.refresh.queue import want
from items.services.issues import MAX_BODY
from reviews.diffs.work import Work, require_worktrees
from reviews.landing import services as landing_services
from reviews.landing.description import END, START, description
from reviews.landing.models import Landing
from reviews.landing.pull_request import PullRequestFields, forge_and_project
from reviews.pull_requests.drafts import Draft
from reviews.pull_requests.models import TaskPullRequest
from tasks.lib import provenance
from tasks.lib.errors import Invalid, Refused
from tasks.models import Repository, Task
from tasks.services.timeline import record

MAX_TITLE = 256
MOST_NAMES = 50


@dataclass
class Target:
    """Where one repository's work is proposed."""

    work: Work
    # The project that its branch is pushed to, and those that its pull request may go to, the usual one first.
    own: str
    projects: list[str]
    # Its open pull request, if it has one.
    pull_request: TaskPullRequest | None

    @classmethod
    def of(cls, work: Work, pull: TaskPullRequest | None) -> "Target":
        forge, own = forge_and_project(repository := work.worktree.repository)
        forge.require_token()
        if pull:
            return cls(work, own, ["{owner}/{repo}".format_map(pull.item.metadata)], pull)
        projects = [each for each in (forge.parent_of(own), own) if each]
        return cls(work, own, sorted(projects, key=lambda each: each != repository.upstream_project), None)

    @property
    def base(self) -> str:
        return target_branch(self.work.worktree)

    @property
    def head(self) -> str:
        return self.work.worktree.branch


class Preview:
    """What proposing a task's work would publish, and where."""

    def __init__(self, task: Task, worktree_id: int | None = None) -> None:
        pulls = list(task.pull_requests.live().select_related("item"))
        worktrees = require_worktrees(task, worktree_id)
        landing_services.require_not_merged(worktrees)
        self.task, self.works = task, [Work.of(each) for each in worktrees]
        self.changed = landing_services.with_changes(self.works)
        if merged := next((each for each in pulls if each.item.state == "MERGED" and not each.concluded_at), None):
            raise Refused(
                _("%(name)s has just been merged or closed, so nothing was pushed. Look at it first.")
                % {"name": merged}
            )
        is_open = {each.worktree_id: each for each in pulls if each.item.state in ("OPEN", "")}
        self._open_ones = [is_open.get(each.worktree.pk) for each in self.changed]
        self.draft = Draft(task, self.changed)

    @cached_property
    def targets(self) -> list[Target]:
        """Asks the forge, for each repository that has no open pull request."""
        return list(map(Target.of, self.changed, self._open_ones))

    @property
    def is_new(self) -> bool:
        return None in self._open_ones

    @property
    def fingerprint(self) -> str:
        return landing_services.fingerprint(self.works)

    @property
    def footer(self) -> str:
        """What is added below the description."""
        return description("", self.task).replace(START, "").replace(END, "").strip()


def propose(
    task: Task,
    message: str = "",
    worktree_id: int | None = None,
    expected: str = "",
    accept: str = "",
    project: str = "",
    **asked: Unpack[PullRequestFields],
) -> Landing:
    """Queue a push of the work as it is now, and its pull request unless it has one.

    A new one goes to `project`, else where the last went, else to the project that the repository is a fork of.
    """
    provenance.require_person(_("Only a person can land a task, or open its pull request."))
    asked = _checked(asked)
    if under_way := task.landings.active().filter(kind=Landing.Kind.PULL_REQUEST).first():
        return under_way
    preview = Preview(task, worktree_id)
    choices = {each.lower(): each for target in preview.targets for each in target.projects}
    if project and project.lower() not in choices:
        facts = {"name": project[:200], "names": ", ".join(choices.values())}
        raise Invalid(_("The pull request cannot go to “%(name)s”; choose from %(names)s.") % facts)
    for target in preview.targets:
        _remember(target, chosen if (chosen := choices.get(project.lower())) in target.projects else target.projects[0])
    asked["updates"] = {
        str(each.worktree_id): each.item_id for target in preview.targets if (each := target.pull_request)
    }
    if preview.is_new:
        asked["title"] = asked.get("title") or message.strip().partition("\n")[0] or preview.draft.title
        asked.setdefault("body", preview.draft.body)
    kind, message = Landing.Kind.PULL_REQUEST, message or asked.get("title", "")
    return landing_services.land(task, message, "", worktree_id, expected, kind, accept, request=asked)


def merge(pull: TaskPullRequest, commit: str = "", method: str = "") -> None:
    """Merge a pull request, unless it has other commits than when it was last fetched, or than `commit`."""
    provenance.require_person(_("Only a person can merge a pull request."))
    item = pull.item
    if item.state != "OPEN":
        raise Refused(_("%(name)s is not open.") % {"name": pull})
    method = landing_services.chosen_method(method) or landing_services.method_for(pull.worktree)
    try:
        forge_of(item).merge(item, commit or item.metadata["head_sha"], method)
    finally:
        with transaction.atomic():
            want(item)
    with transaction.atomic():
        record("pull_request_merged", _("Merged %(name)s") % {"name": pull}, pull.task_id, item_id=item.pk)


def open_ones(task: Task) -> list[TaskPullRequest]:
    if found := list(task.pull_requests.open().whole()):
        return found
    raise Refused(_("Task %(id)s has no open pull request.") % {"id": task.pk})


def goes_by_pull_request(task: Task) -> bool:
    """Return whether the task's work finishes by pull request: it has one, or one of its repositories says so."""
    own = task.worktrees.active().filter(is_side=False, repository__finish=Repository.Finish.PULL_REQUEST)
    return own.exists() or task.pull_requests.open().exists()


@transaction.atomic
def _remember(target: Target, project: str) -> None:
    """Store where a fork's pull requests go, since its bases are fetched from there."""
    repository = target.work.worktree.repository
    if not target.pull_request:
        repository.upstream_project = project if len(target.projects) > 1 else ""
        repository.save(update_fields=["upstream_project"])


def _checked(asked: PullRequestFields) -> PullRequestFields:
    asked["title"] = " ".join(asked.get("title", "").split())
    if len(asked["title"]) > MAX_TITLE or len(asked.get("body", "")) > MAX_BODY // 2:
        raise Invalid(_("A pull request’s title has at most 256 characters, and its description at most 32,500."))
    asked["reviewers"] = [name.removeprefix("@") for each in asked.get("reviewers", []) for name in _split(each, ", ")]
    asked["labels"] = [name for each in asked.get("labels", []) for name in _split(each, ",")]
    if len(asked["reviewers"]) + len(asked["labels"]) > MOST_NAMES:
        raise Invalid(_("Name at most 50 reviewers and labels."))
    return asked


def _split(text: str, separators: str) -> list[str]:
    return [each.strip() for each in re.split(f"[{separators}]", text) if each.strip()]
