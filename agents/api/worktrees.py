from datetime import datetime
from typing import Any

from django.http import HttpRequest, HttpResponse
from ninja import Query, Router, Schema, Status

from agents.api.schemas import WorktreeOut
from agents.models import Checkpoint, Worktree
from agents.worktrees import checkpoints, services
from tasks.errors import find
from tasks.models import Task
from tasks.web.api import Body, Paging, agents_too

router = Router(tags=["worktrees"])


class WorktreeIn(Body):
    repository_id: int | None = None
    branch: str | None = None
    base: str | None = None


class CheckpointOut(Schema):
    id: int
    worktree_id: int
    reason: str
    branch: str
    commit: str
    ref: str
    created_at: datetime


class RestoredOut(Schema):
    worktree: WorktreeOut
    undo_checkpoint_id: int


@router.get("/tasks/{task_id}/worktrees", response=list[WorktreeOut], auth=agents_too)
def list_worktrees(request: HttpRequest, response: HttpResponse, task_id: int, paging: Query[Paging]) -> Any:
    """Active ones first, then the newest."""
    return paging.of(find(Task, task_id).worktrees.all(), request, response)


@router.post("/tasks/{task_id}/worktrees", response={201: WorktreeOut})
def create_worktree(request: HttpRequest, task_id: int, body: WorktreeIn | None = None) -> Any:
    return Status(201, services.create_worktree(find(Task, task_id), **(body.given() if body else {})))


@router.delete("/tasks/{task_id}/worktrees/{worktree_id}", response={204: None})
def remove_worktree(request: HttpRequest, task_id: int, worktree_id: int) -> Any:
    """Saves a checkpoint first, and keeps the branch."""
    services.remove_worktree(find(find(Task, task_id).worktrees.all(), worktree_id))
    return Status(204, None)


@router.get("/tasks/{task_id}/checkpoints", response=list[CheckpointOut], auth=agents_too)
def list_checkpoints(request: HttpRequest, response: HttpResponse, task_id: int, paging: Query[Paging]) -> Any:
    """Newest first. A deleted task's are listed too."""
    task = find(Task.with_deleted.all(), task_id)
    return paging.of(Checkpoint.objects.filter(worktree__task=task), request, response)


@router.post("/checkpoints/{checkpoint_id}/restore", response=RestoredOut)
def restore_checkpoint(request: HttpRequest, checkpoint_id: int) -> Any:
    """Puts the worktree back as it was, at its old path. Restoring `undo_checkpoint_id` undoes that."""
    undo = checkpoints.restore_checkpoint(find(Checkpoint, checkpoint_id))
    return {"worktree": find(Worktree, undo.worktree_id), "undo_checkpoint_id": undo.pk}
