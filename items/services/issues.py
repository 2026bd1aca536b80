"""Services that list a repository's GitHub issues, and file a task as one."""

import re
from datetime import UTC, datetime, timedelta

from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from items.errors import FetchFailed, Unanswered
from items.models import Association, Filing, Item
from items.references import REPOSITORY, Reference, github_reference, github_repository_of
from items.services.issue_drafts import MAX_TITLE, IssueDraft, draft_issue
from items.services.items import add_item, find_item, restore_item
from items.services.links import associate
from items.sources.base import documented_shape
from items.sources.github import trim_issue
from items.sources.github_client import GitHub
from tasks.lib import provenance
from tasks.lib.errors import Invalid, Refused
from tasks.lib.json_types import JsonObject
from tasks.lib.locks import locked
from tasks.models import Repository, Task
from tasks.parsing.choices import one_of
from tasks.services.repositories import present_remote
from tasks.services.timeline import record

# GitHub gives up on a request within seconds, but its lists may lag behind.
DOUBT = timedelta(minutes=2)
CLOCKS_MAY_DIFFER = timedelta(hours=1)
MAX_BODY = 65_000
PICKER_PAGES = 5


def name_on_github(repository: Repository) -> str:
    """Return the project that has the repository's issues. A fork's are where its pull requests go."""
    if name := github_repository_of(present_remote(repository)):
        return repository.upstream_project or name
    raise Invalid(_("The remote “origin” of %(name)s is not on GitHub.") % {"name": repository})


def repositories_on_github(task: Task | None = None) -> list[Repository]:
    found = task.linked_repositories if task else Repository.objects.exclude(remote_url="")[:500]
    return [each for each in found if github_repository_of(each.remote_url)]


def list_issues(name: str, words: str = "", state: str = "open", limit: int = 50) -> list[JsonObject]:
    """Return issues, newest first. `words` match the number, title, author and labels of the newest 500."""
    github, found = GitHub(), []
    state = one_of(("open", "closed", "all"), state, _("State"))
    with documented_shape("GitHub"):
        listed = github.each(f"/repos/{_checked(name)}/issues?state={state}", trim_issue)
        for _place, issue in zip(range(PICKER_PAGES * 100), listed, strict=False):
            text = " ".join([f"#{issue['number']}", issue["title"], issue["author"], *issue["labels"]]).casefold()
            if not issue["is_pull"] and all(word in text for word in words.casefold().split()):
                found.append(issue)
            if len(found) == limit:
                break
    owner, repo = name.strip().split("/")
    references = [github_reference(owner, repo, each["number"]) for each in found]
    links = Association.objects.live().filter(item__keys__key__in=[each.key for each in references])
    tasks = dict(links.order_by("is_origin").values_list("item__keys__key", "task"))
    return [
        each | {"url": where.url, "task_id": tasks.get(where.key)}
        for each, where in zip(found, references, strict=True)
    ]


def read_issue(reference: Reference) -> JsonObject:
    with documented_shape("GitHub"):
        return GitHub().one("/repos/{owner}/{repo}/issues/{number}".format_map(reference.metadata), trim_issue)


def preview_issue(task: Task, name: str = "", title: str | None = None, body: str | None = None) -> IssueDraft:
    return draft_issue(task, _checked(name or _only_repository(task)), title, body)


def file_issue(
    task: Task, name: str = "", title: str | None = None, body: str | None = None, another: bool = False
) -> Item:
    """File a task as an issue, once for each repository, however often it is asked or the answer is lost.

    `another` allows it where the task already links an issue of that repository.
    """
    provenance.require_person(_("Only a person can create a GitHub issue."))
    name, github = _checked(name or _only_repository(task)), GitHub()
    github.require_token()
    with locked("file-issue"), documented_shape("GitHub"):
        with transaction.atomic():
            filing = Filing.objects.get_or_create(task=task, repository=name.lower())[0]
        if filing.item:
            item = restore_item(filing.item) if filing.item.removed_at and not filing.item.same_as_id else filing.item
            return associate(task, find_item(item.pk)).item
        number = _filed_earlier(github, filing) or _send(github, filing, draft_issue(task, name, title, body), another)
        with transaction.atomic():
            filing.item = item = add_item(f"{name}#{number}")
            filing.save()
            associate(task, item)
            record("issue_filed", _("Filed it as %(name)s") % {"name": item.external_id}, task.pk, item_id=item.pk)
    return item


def _send(github: GitHub, filing: Filing, draft: IssueDraft, another: bool) -> int:
    if draft.is_duplicate and not another:
        raise Refused(draft.refusal)
    if filing.sent_at and timezone.now() < filing.sent_at + DOUBT:
        raise Refused(_("GitHub may still be filing it. Try again in two minutes; it is not filed twice."))
    if not 0 < len(draft.title) <= MAX_TITLE:
        raise Invalid(_("An issue needs a title, of at most 256 characters."))
    if len(draft.body) > MAX_BODY:
        raise Invalid(_("GitHub takes a description of at most 65,000 characters."))
    _note_sent(filing, timezone.now())
    issue = {"title": draft.title, "body": f"{draft.body}\n\n{_marker(filing)}".strip()}
    try:
        with documented_shape("GitHub"):
            return int(github.request("POST", f"/repos/{filing.repository}/issues", json=issue).json()["number"])
    except Unanswered as doubt:
        if number := _filed_earlier(github, filing):
            return number
        raise Unanswered(_("%(cause)s Try again in two minutes; it is not filed twice.") % {"cause": doubt}) from None
    except FetchFailed:
        _note_sent(filing, None)
        raise


def _filed_earlier(github: GitHub, filing: Filing) -> int | None:
    if not filing.sent_at:
        return None
    since = f"{(filing.sent_at - CLOCKS_MAY_DIFFER).astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}"
    path = f"/repos/{filing.repository}/issues?state=all&since={since}"
    marked = github.each(path, lambda issue: _marker(filing) in (issue.get("body") or "") and issue["number"])
    return next(filter(None, marked), None)


@transaction.atomic
def _note_sent(filing: Filing, when: datetime | None) -> None:
    filing.sent_at = when
    filing.save()


def _marker(filing: Filing) -> str:
    return f"<!-- agentic:{filing.marker.hex} -->"


def _only_repository(task: Task) -> str:
    if len(names := {name_on_github(each) for each in repositories_on_github(task)}) != 1:
        raise Invalid(_("Say which repository: the task has none on GitHub, or several."))
    return names.pop()


def _checked(name: str) -> str:
    if not re.fullmatch(REPOSITORY, name := name.strip(), re.ASCII):
        raise Invalid(_("Write the repository as owner/name, not “%(name)s”.") % {"name": name[:200]})
    return name
