"""API routes for a task's checks, comments and metadata."""

from django.http import HttpRequest, HttpResponse
from ninja import Query, Router, Status

from tasks.api.schemas import CheckIn, CheckOut, CommentOut
from tasks.lib.errors import find
from tasks.lib.json_types import JsonObject
from tasks.lib.web.api import Body, Paging, agents_too
from tasks.models import Check, Comment, Task
from tasks.services import checks, comments
from tasks.services.tasks import change_metadata

router = Router(tags=["checks, comments and metadata"], auth=agents_too)


class CheckChanges(Body):
    text: str = ""
    kind: str = ""
    command: str | None = None
    repository_id: int | None = None
    paths: list[str] | None = None
    retries: int | None = None


class Tick(Body):
    evidence: str | None = None


class CommentIn(Body):
    text: str


class CommentChanges(CommentIn):
    # The text as last read. If it has changed since, the answer is 412.
    expected: str | None = None


class MetadataChanges(Body):
    set: JsonObject = {}
    unset: list[str] = []


@router.get("/tasks/{task_id}/checks", response=list[CheckOut])
def list_checks(request: HttpRequest, response: HttpResponse, task_id: int, paging: Query[Paging]) -> list[Check]:
    return paging.of(find(Task, task_id).checks.all(), request, response)


@router.post("/tasks/{task_id}/checks", response={201: CheckOut})
def add_check(request: HttpRequest, task_id: int, body: CheckIn) -> Status[Check]:
    """Adds a check, whose `kind` is criterion, deliverable or fix. Only a person can give a `command`."""
    return Status(201, checks.add_check(find(Task, task_id), **body.given()))


@router.patch("/checks/{check_id}", response=CheckOut)
def edit_check(request: HttpRequest, check_id: int, body: CheckChanges) -> Check:
    return checks.edit_check(find(Check, check_id), **body.given())


@router.post("/checks/{check_id}/tick", response=CheckOut)
def tick_check(request: HttpRequest, check_id: int, body: Tick | None = None) -> Check:
    return checks.tick_check(find(Check, check_id), evidence=body.evidence if body else None)


@router.post("/checks/{check_id}/untick", response=CheckOut)
def untick_check(request: HttpRequest, check_id: int) -> Check:
    return checks.tick_check(find(Check, check_id), met=False)


@router.delete("/checks/{check_id}", response={204: None})
def remove_check(request: HttpRequest, check_id: int) -> Status[None]:
    checks.remove_check(find(Check, check_id))
    return Status(204, None)


@router.get("/tasks/{task_id}/comments", response=list[CommentOut])
def list_comments(request: HttpRequest, response: HttpResponse, task_id: int, paging: Query[Paging]) -> list[Comment]:
    """Lists the task's comments, oldest first."""
    return paging.of(find(Task, task_id).comments.all(), request, response)


@router.post("/tasks/{task_id}/comments", response={201: CommentOut})
def add_comment(request: HttpRequest, task_id: int, body: CommentIn) -> Status[Comment]:
    return Status(201, comments.add_comment(find(Task, task_id), body.text))


@router.patch("/comments/{comment_id}", response=CommentOut)
def edit_comment(request: HttpRequest, comment_id: int, body: CommentChanges) -> Comment:
    return comments.edit_comment(find(Comment, comment_id), **body.given())


@router.delete("/comments/{comment_id}", response={204: None})
def remove_comment(request: HttpRequest, comment_id: int) -> Status[None]:
    comments.remove_comment(find(Comment, comment_id))
    return Status(204, None)


@router.get("/tasks/{task_id}/metadata")
def get_metadata(request: HttpRequest, task_id: int) -> JsonObject:
    return find(Task, task_id).metadata


@router.patch("/tasks/{task_id}/metadata")
def update_metadata(request: HttpRequest, task_id: int, body: MetadataChanges) -> JsonObject:
    """Changes only the keys that it names."""
    return change_metadata(find(Task, task_id), body.set, body.unset).metadata
