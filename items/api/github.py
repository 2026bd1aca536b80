"""API routes that list and file GitHub issues, and remind reviewers."""

from django.http import HttpRequest
from django.utils.translation import gettext as _
from ninja import Query, Router, Schema, Status

from items.api.schemas import ItemOut, Waiting
from items.models import Item
from items.services import issues, reminders
from items.services.imports import importable, task_of
from items.services.issue_drafts import IssueDraft
from items.services.items import find_item
from items.sources.github import current_reviewers
from tasks.lib.errors import Invalid, find
from tasks.lib.json_types import JsonObject
from tasks.lib.web.api import Body
from tasks.models import Repository, Task

router = Router(tags=["github"])


class IssueOut(Schema):
    number: int
    title: str
    body: str
    state: str
    author: str
    labels: list[str]
    url: str
    # The task that has the issue already.
    task_id: int | None


class RepositoryChoice(Body):
    repository_id: int | None = None
    # In place of `repository_id`: owner/name.
    repository: str = ""

    def name(self) -> str:
        return issues.name_on_github(find(Repository, self.repository_id)) if self.repository_id else self.repository


class IssueIn(RepositoryChoice):
    task_id: int
    # Left out, each is proposed from the task.
    title: str | None = None
    body: str | None = None
    # File it although the task links an issue of that repository.
    another: bool = False


class IssueDraftOut(Schema):
    repository: str
    title: str
    body: str
    warnings: list[str]
    is_empty: bool
    linked_issues: list[str]
    # Filing it needs `another`.
    is_duplicate: bool
    # The issue that filing would give again, or blank.
    filed_as: str


class ReviewerOut(Schema):
    login: str
    state: str
    is_team: bool


class PokeIn(Body):
    login: str
    message: str = ""
    slack_id: str = ""


class PokeOut(Schema):
    login: str
    slack_user_id: str
    name: str
    ts: str | None


@router.get("/github/issues", response=list[IssueOut])
def list_issues(
    request: HttpRequest,
    choice: Query[RepositoryChoice],
    q: str = "",
    state: str = "open",
    limit: int = Query(100, ge=1, le=500),
) -> list[JsonObject]:
    """Asks GitHub for a repository's issues, newest first, without pull requests."""
    return issues.list_issues(choice.name(), q, state, limit)


@router.get("/github/issue", response=IssueOut)
def get_issue(request: HttpRequest, url: str) -> dict[str, object]:
    """Asks GitHub for one issue. Nothing is stored."""
    if not (reference := importable(url)) or "number" not in reference.metadata:
        raise Invalid(_("Give the URL of a GitHub issue or pull request."))
    task = task_of(reference)
    return issues.read_issue(reference) | {"url": reference.url, "task_id": task.pk if task else None}


@router.post("/github/issues/preview", response=IssueDraftOut)
def preview_issue(request: HttpRequest, body: IssueIn) -> IssueDraft:
    """Gives what the same request to `/github/issues` would publish, with warnings. Nothing is sent or stored."""
    return issues.preview_issue(find(Task, body.task_id), body.name(), body.title, body.body)


@router.post("/github/issues", response={201: ItemOut})
def file_issue(request: HttpRequest, body: IssueIn, waiting: Query[Waiting]) -> Status[Item]:
    """Files the task as an issue, and links that. Asking again gives the same one."""
    item = issues.file_issue(find(Task, body.task_id), body.name(), body.title, body.body, body.another)
    return Status(201, waiting.for_item(item))


@router.get("/items/{item_id}/reviewers", response=list[ReviewerOut])
def list_reviewers(request: HttpRequest, item_id: int) -> list[dict[str, object]]:
    """Asks GitHub for a pull request's reviewers."""
    reminders.require_pull_request(item := find_item(item_id))
    return current_reviewers(item)


@router.post("/items/{item_id}/poke", response=PokeOut)
def poke(request: HttpRequest, item_id: int, body: PokeIn) -> dict[str, str | None]:
    """Sends a reviewer a direct message on Slack."""
    return reminders.poke(find_item(item_id), **body.given())
