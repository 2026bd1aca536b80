"""Pushes a task's branch, and opens a pull request with its summary and evidence."""

import shlex
from urllib.parse import urlencode

from django.db import transaction
from django.db.models import Q
from django.utils.translation import gettext as _

from agents.processes.models import Process
from agents.worktrees.commits import tree_of
from items.errors import FetchFailed
from items.models.item import ISSUE, Source
from items.references import github_reference
from items.services.issues import MAX_BODY, name_on_github
from items.services.items import add_item
from items.services.links import associate
from items.sources.base import documented_shape
from items.sources.github_client import GitHub
from reviews.diffs.work import Work
from reviews.landing import obstacles
from reviews.landing.hooks import GIT_ENVIRONMENT, HookedGit
from reviews.landing.models import Landing, LandingPart
from reviews.landing.scratch import approved_work
from reviews.signals import pull_request_opened
from reviews.verification.staleness import expire_stale
from reviews.verification.steps import Steps, finish
from tasks.lib.branches import main_remote
from tasks.lib.errors import Refused, find
from tasks.lib.git import git, resolve_commit, without_inner_repositories
from tasks.lib.markdown_source import as_text
from tasks.models import Check, Task

START, END = "<!-- agentic: checks -->", "<!-- /agentic: checks -->"


def open_all(landing: Landing, steps: Steps) -> None:
    """Push each repository's work and open its pull request. A repeat only pushes the new commits."""
    steps.require_retry_left()
    names = []
    for part in landing.parts.select_related("worktree__repository", "checkpoint"):
        head = _push(part, steps)
        steps.say(_("Opening the pull request"))
        expire_stale(task := find(Task, landing.task_id))
        url = _open(name_on_github(part.worktree.repository), head, part, task)
        with transaction.atomic():
            part.pull_request = associate(task, add_item(url)).item
            part.save()
            pull_request_opened.send(Landing, task=task, item=part.pull_request, worktree=part.worktree)
        names.append(part.pull_request.external_id)
    finish(
        landing,
        Landing.Status.SUCCEEDED,
        message=_("Pushed it to the pull request %(name)s") % {"name": ", ".join(names)},
    )


def description(task: Task) -> str:
    """Write a pull request's body. It has no command's output, since that may hold secrets."""
    issues = task.associations.live().filter(item__source=Source.GITHUB, item__kind=ISSUE, item__state="OPEN")
    own = issues.filter(Q(is_origin=True) | Q(item__in=task.filings.values("item")))
    closing = [f"Closes {name}." for name in own.values_list("item__external_id", flat=True)]
    parts = [
        task.summary or task.description,
        "\n".join(closing),
    ]
    return with_evidence("\n\n".join(filter(None, parts)), task)


def with_evidence(body: str, task: Task) -> str:
    """Replace the checks in a pull request's body. The rest stays, since it may have been edited on GitHub."""
    lines = "\n".join(_line(check) for check in task.checks.all())[: MAX_BODY // 2]
    before, _start, rest = body.partition(START)
    evidence = f"{START}\n## Checks\n\n{lines}\n{END}" if lines else ""
    room = MAX_BODY - len(evidence) - 4
    return "\n\n".join(
        filter(
            None, [(before := before.strip()[:room]), evidence, rest.partition(END)[2].strip()[: room - len(before)]]
        )
    )


def _line(check: Check) -> str:
    if check.command:
        how = f"{as_text(check.command)}. {as_text(check.evidence) or 'Not run.'}"
    else:
        how = (
            f"Ticked by {'the agent' if check.met_by == 'agent' else 'hand'}. {as_text(check.evidence[:500])}"
            if check.met
            else ""
        )
    return f"- [{'x' if check.met else ' '}] {as_text(check.text)}" + (f"  \n  {how.strip()}" if how else "")


def _push(part: LandingPart, steps: Steps) -> str:
    obstacles.require_finished_work(work := Work.of(part.worktree))
    if work.tree != approved_work(part).tree:
        raise Refused(_("The work has changed since you approved it; look at the diff, then try again."))
    if not (head := git(part.worktree.path, "branch", "--show-current")):
        raise Refused(_("The worktree is on no branch; check one out there."))
    hooked, remote = HookedGit(part, steps), main_remote(part.store)
    if work.tree != tree_of(part.store, work.head):
        add = shlex.join(["env", *map("=".join, without_inner_repositories(("add",)).items()), "git", "add", "--all"])
        commit = f"{add}\n{hooked.command} commit --message={shlex.quote(part.landing.message)}"
        _run(_("Commit, with the repository’s hooks"), commit, hooked.kind, part, steps)
        made = resolve_commit(part.store, ref := f"refs/heads/{head}")
        git(part.store, "update-ref", ref, hooked.signed(made, [work.head]), made)
    options = "--no-follow-tags" + " --no-verify" * hooked.before_push(remote, head)
    pushed = shlex.join([remote, f"refs/heads/{head}:refs/heads/{head}"])
    _run(_("Push"), f"{hooked.own_command} push {options} -- {pushed}", Process.Kind.LANDING, part, steps)
    return head


def _run(label: str, command: str, kind: str, part: LandingPart, steps: Steps) -> None:
    if error := steps.run(label, command, part.worktree, kind, env=GIT_ENVIRONMENT).error:
        raise Refused(f"{label}: {error}")


def _open(repository: str, head: str, part: LandingPart, task: Task) -> str:
    github, route = GitHub(), f"/repos/{repository}/pulls"

    def existing() -> str | None:
        query = urlencode({"head": f"{repository.partition('/')[0]}:{head}", "base": part.branch})
        return next(github.each(f"{route}?{query}", lambda pull: pull["number"]), None)

    title = part.landing.message.partition("\n")[0][:256]
    with documented_shape("GitHub"):
        try:
            fields = {"title": title, "head": head, "base": part.branch, "body": description(task)}
            number = (earlier := existing()) or github.request("POST", route, json=fields).json()["number"]
        except FetchFailed:
            if not (number := existing()):  # Else only its answer was lost.
                raise
            earlier = number
        if earlier:
            body = github.request("GET", f"{route}/{number}").json()["body"] or ""
            if (present := with_evidence(body, task)) != body:
                github.request("PATCH", f"{route}/{number}", json={"body": present})
    return github_reference(repository.partition("/")[0], repository.partition("/")[2], number, kind="pull").url
