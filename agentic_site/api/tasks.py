"""A task as a whole, which has a part in several areas."""

from decimal import Decimal
from typing import Any

from django.db import transaction
from django.http import HttpRequest, HttpResponse
from ninja import Field, Query, Router, Status

from agents.api.schemas import RunOut, SessionOut, UsageOut, WorktreeOut
from agents.harnesses.services import assign_harness
from agents.usage.budgets import set_budget
from agents.usage.totals import total
from tasks.api.schemas import ContextOut, EventOut, Step, TaskFields
from tasks.errors import find
from tasks.filters import TaskFilters
from tasks.models import Task
from tasks.models.task import TaskQuerySet
from tasks.services import tasks
from tasks.web.api import Body, Paging, agents_too

router = Router(tags=["tasks"])


class TaskOut(TaskFields):
    harness_id: str | None = Field(None, alias="assignment.harness_id")
    budget: float | None = Field(None, alias="assignment.budget")


class TaskDetailOut(TaskOut):
    worktrees: list[WorktreeOut]
    runs: list[RunOut]
    sessions: list[SessionOut]
    usage: UsageOut
    timeline: list[EventOut]

    @staticmethod
    def resolve_sessions(task: Task) -> Any:
        return task.sessions.reopenable()[:100]

    @staticmethod
    def resolve_usage(task: Task) -> Any:
        return total(task.runs.all())

    @staticmethod
    def resolve_worktrees(task: Task) -> Any:
        return task.worktrees.all()[:100]

    @staticmethod
    def resolve_runs(task: Task) -> Any:
        return task.runs.readable().with_session()[:20]

    @staticmethod
    def resolve_timeline(task: Task) -> Any:
        return task.events.readable()[:20]


class TaskChanges(Body):
    title: str = ""
    description: str = ""
    status: str = "open"
    priority: str = "medium"
    repository_ids: list[int] = Field([], max_length=1000)
    group_id: int | None = None
    harness_id: str | None = None
    budget: Decimal | None = None
    summary: str = ""
    next_steps: list[Step] = []


def all_tasks() -> TaskQuerySet:
    return Task.objects.with_repositories().select_related("assignment")


def save(task: Task | None, fields: dict[str, Any]) -> Task:
    harness_id, budget = fields.pop("harness_id", ...), fields.pop("budget", ...)
    with transaction.atomic():
        task = tasks.update_task(task, **fields) if task else tasks.create_task(fields.pop("title", ""), **fields)
        if harness_id is not ...:
            assign_harness(task, harness_id)
        if budget is not ...:
            set_budget(task, budget)
    return find(all_tasks(), task.pk)


@router.get("/tasks", response=list[TaskOut], auth=agents_too)
def list_tasks(
    request: HttpRequest,
    response: HttpResponse,
    paging: Query[Paging],
    status: str = "",
    priority: str = "",
    repository_id: int | None = None,
    q: str = "",
) -> Any:
    """Last changed first. `q` looks in the title, description and summary."""
    return paging.of(TaskFilters(request.GET, all_tasks()).rows, request, response)


@router.post("/tasks", response={201: TaskOut}, auth=agents_too)
def create_task(request: HttpRequest, body: TaskChanges) -> Any:
    return Status(201, save(None, body.given()))


@router.get("/tasks/{task_id}", response=TaskDetailOut, auth=agents_too)
def get_task(request: HttpRequest, task_id: int) -> Task:
    """With its worktrees and its latest 20 runs and timeline events."""
    return find(all_tasks(), task_id)


@router.patch("/tasks/{task_id}", response=TaskOut, auth=agents_too)
def update_task(request: HttpRequest, task_id: int, body: TaskChanges) -> Task:
    return save(find(Task, task_id), body.given())


@router.delete("/tasks/{task_id}", response={204: None})
def delete_task(request: HttpRequest, task_id: int) -> Any:
    """Stops its runs and removes its worktrees, each after a checkpoint. It can be restored."""
    tasks.delete_task(find(Task, task_id))
    return Status(204, None)


@router.post("/tasks/{task_id}/restore", response=TaskOut)
def restore_task(request: HttpRequest, task_id: int) -> Task:
    """Brings back a deleted task and the worktrees that went with it."""
    return tasks.restore_task(find(Task.with_deleted.all(), task_id))


@router.get("/tasks/{task_id}/context", response=ContextOut, auth=agents_too)
def get_context(request: HttpRequest, task_id: int) -> Task:
    return find(Task, task_id)
