"""The API routes of a task as a whole, which has a part in several apps."""

from collections.abc import Mapping
from decimal import Decimal

from django.db.models import F, FloatField, QuerySet
from django.db.models.functions import Cast
from django.http import HttpRequest, HttpResponse
from django.utils.translation import gettext as _
from ninja import Field, Query, Router, Schema, Status

from agentic_site.pages import task_services
from agentic_site.pages.here import locate
from agents.runs.schemas import RunOut, SessionOut, UsageOut
from agents.runs.usage.totals import total
from agents.worktrees.schemas import WorktreeOut
from items.api.schemas import LinkedItemOut, Waiting
from reviews.changes.schemas import ChangeOut
from reviews.next_actions import position_of
from tasks.api import rows
from tasks.api.graph import neighbours
from tasks.api.inbox import action_out
from tasks.api.rows import TaskPaging, task_list, task_row
from tasks.api.schemas import (
    BatchFields,
    CheckIn,
    CheckOut,
    CommentOut,
    EditableFields,
    EventOut,
    PersonOut,
    SnapshotOut,
    TaskLinkOut,
    TaskOut,
)
from tasks.filters import TaskFilters
from tasks.lib.errors import Invalid, find
from tasks.lib.json_types import JsonObject
from tasks.lib.web.api import Body, agents_too
from tasks.models import Involvement, Snapshot, Task
from tasks.models.task import TaskQuerySet
from tasks.overview import Overview
from tasks.parsing.advice import advice_for
from tasks.services import restructure, tasks
from tasks.services.restructure import restore_task as restore

router = Router(tags=["tasks"])

rows.MORE_COLUMNS |= {"harness_id": F("assignment__harness"), "budget": Cast("assignment__budget", FloatField())}


class NewTaskOut(TaskOut):
    # What `atomic` would have refused the task for.
    advice: list[str]
    # For an import: why its item could not be fetched.
    fetch_error: str | None = None


class TaskDetailOut(TaskOut):
    # Why it is in its stage, if that waits for a person, and what to do, as the inbox words an action.
    stage_reason: str
    next_action: JsonObject | None
    checks: list[CheckOut]
    before: list[TaskLinkOut]
    after: list[TaskLinkOut]
    subtasks: list[TaskLinkOut]
    people: list[PersonOut]
    requesters: list[PersonOut]
    repositories: list[str]
    comments: list[CommentOut]
    associations: list[LinkedItemOut]
    changes: list[ChangeOut]
    worktrees: list[WorktreeOut]
    runs: list[RunOut]
    sessions: list[SessionOut]
    usage: UsageOut
    timeline: list[EventOut]


class SharedChanges(Body):
    status: str = "open"
    # Set the status to done although checks are unmet. Only a person can.
    force: bool = False
    tags: list[str] = []
    repository_ids: list[int] = Field([], max_length=1000)
    harness_id: str | None = None


class TaskFields(SharedChanges, EditableFields):
    budget: Decimal | None = None


class TaskIn(TaskFields):
    # In place of `title`: “Fix login #bug !high due:fri”.
    line: str = ""
    checks: list[CheckIn] = Field([], max_length=200)
    before_ids: list[int] = Field([], max_length=200)
    after_ids: list[int] = Field([], max_length=200)
    people: list[str] = Field([], max_length=100)
    requesters: list[str] = Field([], max_length=100)
    atomic: bool = False
    # Import the task from a link. A resource that is on a task already gives 409, unless `again`.
    github_url: str = ""
    slack_url: str = ""
    again: bool = False
    # A folder. Without `repository_ids`, the repository that holds it is linked.
    here: str = ""
    # The name of a workflow to enroll the task in.
    workflow: str = ""


class TagChanges(Body):
    add_tags: list[str] = []
    remove_tags: list[str] = []


class TaskChanges(TaskFields, TagChanges):
    # The `description` or `summary` as last read. If it has changed since, the answer is 412.
    expected: dict[str, str] = {}


class BatchIn(SharedChanges, BatchFields, TagChanges):
    ids: list[int]
    approve: bool = False
    delete: bool = False
    dependents: str = "free"


class ClaimIn(Body):
    task_id: int | None = None
    by: str = ""


class Narrowing(Schema):
    """The filters of a list of tasks. A list may be repeated, and every tag must match."""

    status: list[str] = []
    stage: list[str] = []
    priority: list[str] = []
    tag: list[str] = []
    person: str = ""
    repository_id: int | None = None
    blocked_by: int | None = None
    parent_id: int | None = None
    q: str = ""
    # A folder: only the tasks of the repository that holds it.
    here: str = ""

    def of(self, request: HttpRequest, tasks: TaskQuerySet) -> QuerySet[Task]:
        query = request.GET.copy()
        if self.here:
            if not (repository_id := locate(self.here)["repository_id"]):
                raise Invalid(_("%(path)s is in no registered repository; add it first.") % {"path": self.here})
            query["repository_id"] = str(repository_id)
        return TaskFilters(query, tasks, request=request).rows if query.keys() - {"limit", "offset"} else tasks


@router.get("/tasks", response=list[TaskOut], auth=agents_too)
def list_tasks(request: HttpRequest, paging: Query[TaskPaging], narrowing: Query[Narrowing]) -> HttpResponse:
    """Lists the tasks, last changed first."""
    return task_list(request, narrowing.of(request, Task.objects.all()), paging)


@router.post("/tasks", response={201: NewTaskOut}, auth=agents_too)
def create_task(request: HttpRequest, body: TaskIn, waiting: Query[Waiting]) -> Status[dict[str, object]]:
    task = task_services.create_task(body.given())
    error = None
    if origin := task.associations.first():
        error = waiting.for_item(origin.item).fetch_error or None
        task.refresh_from_db()
    return Status(201, {**task_row(task), "advice": advice_for(task), "fetch_error": error})


@router.get("/tasks/ready", response=list[TaskOut], auth=agents_too)
def list_ready_tasks(request: HttpRequest, paging: Query[TaskPaging], narrowing: Query[Narrowing]) -> HttpResponse:
    """Lists the open tasks, best first: by priority, then deadline, then age."""
    return task_list(request, narrowing.of(request, Task.objects.ready()), paging)


@router.post("/tasks/claim", response=TaskOut, auth=agents_too)
def claim_task(request: HttpRequest, narrowing: Query[Narrowing], body: ClaimIn | None = None) -> Mapping[str, object]:
    """Starts the best ready task, or `task_id`. Each goes to exactly one caller; with none ready the answer is 409."""
    body, candidates = body or ClaimIn(), narrowing.of(request, Task.objects.all())
    if body.task_id:
        candidates = candidates.filter(pk=find(Task, body.task_id).pk)
    return task_row(tasks.claim_task(candidates, body.by))


@router.get("/tasks/deadlines", response=list[TaskOut], auth=agents_too)
def list_deadlines(
    request: HttpRequest,
    paging: Query[TaskPaging],
    narrowing: Query[Narrowing],
    within_days: int = Query(7, ge=0, le=36500),
) -> HttpResponse:
    """Lists the tasks with a deadline, soonest first. Overdue ones are always in, closed ones never."""
    return task_list(request, narrowing.of(request, Task.objects.due_within(within_days)), paging)


@router.post("/tasks/batch", response=SnapshotOut, auth=agents_too)
def change_tasks(request: HttpRequest, body: BatchIn) -> Snapshot:
    """Changes all of the tasks or none. Restoring the snapshot in the answer undoes it."""
    fields = {
        name: value for name, value in body.given().items() if name not in ("ids", "approve", "delete", "dependents")
    }
    if bool(fields.keys() - {"force"}) + body.approve + body.delete != 1:
        raise Invalid(_("Give fields to change, or approve, or delete."))
    if body.delete:
        return restructure.delete_tasks(body.ids, body.dependents)
    if body.approve:
        return restructure.approve_tasks(body.ids)
    return task_services.update_tasks(body.ids, fields)


@router.get("/tasks/{task_id}", response=TaskDetailOut, auth=agents_too)
def get_task(request: HttpRequest, task_id: int) -> dict[str, object]:
    """Gives a task with its checks, links and work. Of comments, runs and timeline events it has the latest 20."""
    task = find(Task, task_id)
    involvements = list(task.involvements.select_related("person"))
    position = position_of(task, overview := Overview())
    return {
        **task_row(task, overview),
        "stage_reason": position.reason,
        "next_action": action_out(position.actions[0], task.pk) if position.actions else None,
        **neighbours(task, 100),
        "checks": task.checks.all(),
        "subtasks": task.subtasks.order_by("pk")[:100],
        "people": [each.person for each in involvements if each.role == Involvement.Role.PERSON],
        "requesters": [each.person for each in involvements if each.role == Involvement.Role.REQUESTER],
        "repositories": [each.name for each in task.linked_repositories],
        "comments": list(task.comments.reverse()[:20])[::-1],
        "associations": task.associations.live().light()[:100],
        "changes": task.changes.all()[:100],
        "worktrees": task.worktrees.all()[:100],
        "runs": task.runs.readable().with_session()[:20],
        "sessions": task.sessions.reopenable()[:100],
        "usage": total(task.runs.all()),
        "timeline": task.events.readable()[:20],
    }


@router.patch("/tasks/{task_id}", response=TaskOut, auth=agents_too)
def update_task(request: HttpRequest, task_id: int, body: TaskChanges) -> Mapping[str, object]:
    return task_row(task_services.update_task(find(Task, task_id), body.given()))


@router.post("/tasks/{task_id}/approve", response=TaskOut)
def approve_task(request: HttpRequest, task_id: int) -> Mapping[str, object]:
    """Closes a task whose checks are all met, which frees those that wait on it."""
    return task_row(tasks.approve_task(find(Task, task_id)))


@router.delete("/tasks/{task_id}", response={204: None})
def delete_task(request: HttpRequest, task_id: int, dependents: str = "free") -> Status[None]:
    """Deletes a task, stops its runs, and removes its worktrees, each after a checkpoint.

    `dependents` is free, reconnect or cascade.
    """
    restructure.delete_tasks([task_id], dependents)
    return Status(204, None)


@router.post("/tasks/{task_id}/restore", response=TaskOut)
def restore_task(request: HttpRequest, task_id: int) -> Mapping[str, object]:
    """Brings back a deleted task, whole."""
    return task_row(restore(find(Task.with_deleted.all(), task_id)))


@router.get("/here", auth=agents_too)
def get_here(request: HttpRequest, path: str) -> dict[str, int | None]:
    """Gives the `repository_id` and `task_id` that a folder belongs to."""
    return locate(path)
