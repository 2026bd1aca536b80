from datetime import datetime
from typing import Literal

from django.http import HttpRequest, HttpResponse
from ninja import Query, Router, Schema, Status

from agents.worktrees import recipes, services
from agents.worktrees.checkpoints import services as checkpoints
from agents.worktrees.checkpoints.restore_plan import Preview, Scope
from agents.worktrees.models import Checkpoint, Recipe, Worktree
from agents.worktrees.schemas import WorktreeOut
from agents.worktrees.state import State, read_state
from tasks.lib.errors import find
from tasks.lib.web.api import Body, Paging, agents_too
from tasks.models import Repository, Task

router = Router(tags=["worktrees"])


class WorktreeIn(Body):
    repository_id: int | None = None
    branch: str | None = None
    base: str | None = None


class RecipeOut(Schema):
    repository_id: int
    copy_files: str
    setup: str
    teardown: str
    dev_server: str
    sandbox: str
    allowances: str


class RecipeChanges(Body):
    copy_files: str = ""
    setup: str = ""
    teardown: str = ""
    dev_server: str = ""
    sandbox: str = ""
    allowances: str = ""


class WorktreeDetailOut(WorktreeOut):
    state: State

    @staticmethod
    def resolve_state(worktree: Worktree) -> State:
        return read_state(worktree)


class CheckpointOut(Schema):
    id: int
    worktree_id: int | None
    path: str
    reason: str
    branch: str
    commit: str
    ref: str
    left_out: list[str]
    created_at: datetime


class FileEditOut(Schema):
    path: str
    change: Literal["reverted", "recreated", "deleted"]


class RestorePreviewOut(Schema):
    scope: Scope
    summary: str
    refusal: str
    files: list[FileEditOut]
    file_count: int
    dropped_commits: list[str]
    kept_commits: list[str]
    kept_files: list[str]
    unsaved_files: list[str]
    fingerprint: str


class RestoredOut(Schema):
    path: str
    worktree: WorktreeOut | None
    undo_checkpoint_id: int
    changes: RestorePreviewOut


def find_worktree(task_id: int, worktree_id: int) -> Worktree:
    return find(find(Task, task_id).worktrees.all(), worktree_id)


@router.get("/tasks/{task_id}/worktrees", response=list[WorktreeOut], auth=agents_too)
def list_worktrees(request: HttpRequest, response: HttpResponse, task_id: int, paging: Query[Paging]) -> list[Worktree]:
    """The task's worktrees: active ones first, then the newest."""
    return paging.of(find(Task, task_id).worktrees.all(), request, response)


@router.post("/tasks/{task_id}/worktrees", response={201: WorktreeOut})
def create_worktree(request: HttpRequest, task_id: int, body: WorktreeIn | None = None) -> Status[Worktree]:
    return Status(201, services.create_worktree(find(Task, task_id), **(body.given() if body else {})))


@router.get("/tasks/{task_id}/worktrees/{worktree_id}", response=WorktreeDetailOut, auth=agents_too)
def get_worktree(request: HttpRequest, task_id: int, worktree_id: int) -> Worktree:
    """The worktree, with what git says of it now and its size on disk."""
    return find_worktree(task_id, worktree_id)


@router.post("/tasks/{task_id}/worktrees/{worktree_id}/setup", response=WorktreeOut)
def run_setup(request: HttpRequest, task_id: int, worktree_id: int) -> Worktree:
    """Runs the repository's setup command again."""
    recipes.start_setup(worktree := find_worktree(task_id, worktree_id), is_by_person=True)
    return worktree


@router.post("/tasks/{task_id}/worktrees/{worktree_id}/skip-setup", response=WorktreeOut)
def skip_setup(request: HttpRequest, task_id: int, worktree_id: int) -> Worktree:
    """Lets agents work in it although its setup has not passed."""
    recipes.skip_setup(worktree := find_worktree(task_id, worktree_id))
    return worktree


@router.get("/repositories/{repository_id}/recipe", response=RecipeOut)
def get_recipe(request: HttpRequest, repository_id: int) -> Recipe:
    """What new worktrees get: ignored files to copy, their commands, a sandbox and what that may reach."""
    return Recipe.of(find(Repository, repository_id))


@router.patch("/repositories/{repository_id}/recipe", response=RecipeOut)
def update_recipe(request: HttpRequest, repository_id: int, body: RecipeChanges) -> Recipe:
    return recipes.save_recipe(find(Repository, repository_id), **body.given())


@router.delete("/tasks/{task_id}/worktrees/{worktree_id}", response={204: None})
def remove_worktree(request: HttpRequest, task_id: int, worktree_id: int, only_if_landed: bool = False) -> Status[None]:
    """Saves a checkpoint first, and keeps the branch. With `only_if_landed`, unlanded work in it gives a 409."""
    services.remove_worktree(find_worktree(task_id, worktree_id), only_if_landed=only_if_landed)
    return Status(204, None)


@router.get("/tasks/{task_id}/checkpoints", response=list[CheckpointOut], auth=agents_too)
def list_checkpoints(
    request: HttpRequest, response: HttpResponse, task_id: int, paging: Query[Paging]
) -> list[Checkpoint]:
    """The task's checkpoints, newest first. A deleted task's are listed too."""
    task = find(Task.with_deleted.all(), task_id)
    return paging.of(task.checkpoints.all(), request, response)


@router.get("/checkpoints/{checkpoint_id}/restore", response=RestorePreviewOut)
def preview_restore(request: HttpRequest, checkpoint_id: int, all: bool = False) -> Preview:
    """What restoring the checkpoint would change, and what would stay. Each list has its first 200."""
    return checkpoints.preview_restore(find(Checkpoint, checkpoint_id), all)


@router.post("/checkpoints/{checkpoint_id}/restore", response=RestoredOut)
def restore_checkpoint(
    request: HttpRequest, checkpoint_id: int, all: bool = False, expected: str = ""
) -> dict[str, object]:
    """Puts its folder back as it was, even a removed worktree. Restoring `undo_checkpoint_id` undoes that.

    Other work since a turn stays, unless `all`. With `expected`, a preview's fingerprint, it does what that showed.
    """
    undo, changes = checkpoints.restore_checkpoint(find(Checkpoint, checkpoint_id), all, expected)
    return {"path": undo.path, "worktree": undo.worktree, "undo_checkpoint_id": undo.pk, "changes": changes}
