"""API routes that show a task's diff, and take a person's review of it."""

from datetime import datetime

from django.http import HttpRequest, HttpResponse
from ninja import Field, Query, Router, Schema, Status

from agents.runs.models import Run
from agents.runs.schemas import RunOut
from agents.worktrees.models import Worktree
from reviews.comments import file_edits, marks, services
from reviews.comments.models import LineComment
from reviews.diffs.annotations import marked_comparisons
from reviews.diffs.comparisons import against_base
from reviews.diffs.work import chosen_worktree
from tasks.lib.errors import find
from tasks.lib.web.api import Body, Paging, agents_too
from tasks.models import Task

router = Router(tags=["review"])


class FileOut(Schema):
    path: str = Field(alias="name")
    old_path: str = Field(alias="old_name")
    change: str
    old_mode: str
    new_mode: str
    # Null for a binary file.
    added: int | None
    removed: int | None
    is_viewed: bool
    # Why a change to it may change what a check means.
    guards: str


class ComparisonOut(Schema):
    worktree_id: int
    repository: str
    old: str
    new: str
    files: list[FileOut]
    # Files past the limit of 3,000.
    left_out: int
    # What it cannot show.
    notice: str
    patch: str | None


class DiffOut(Schema):
    fingerprint: str
    worktrees: list[ComparisonOut]


class FileIn(Body):
    path: str
    # The default is the newest worktree of the task's main repository.
    worktree_id: int | None = None

    def worktree(self, task_id: int) -> Worktree:
        return chosen_worktree(find(Task, task_id), self.worktree_id)


class LineCommentIn(FileIn):
    line: int
    text: str
    is_removed_line: bool = False


class LineCommentOut(Schema):
    id: int
    worktree_id: int
    path: str
    line: int
    is_removed_line: bool
    code: str
    text: str
    # Both are null while it is a draft.
    run_id: int | None
    check_id: int | None = Field(alias="fix_id")
    created_at: datetime


class TextIn(Body):
    text: str = ""


class ViewedIn(FileIn):
    viewed: bool = True


class EditIn(FileIn):
    text: str
    # As last read. If the file has changed since, the answer is 412.
    version: str = ""


@router.get("/tasks/{task_id}/diff", response=DiffOut, auth=agents_too)
def get_diff(request: HttpRequest, task_id: int, scope: str = "base", patch: bool = False) -> dict[str, object]:
    """Gives the task's diff, with uncommitted and untracked files. `scope` is base, seen, run:ID or landing:ID."""
    comparisons = marked_comparisons(find(Task, task_id), scope)
    rows = [
        {
            **vars(each),
            "worktree_id": each.worktree.pk,
            "repository": each.worktree.repository.name,
            "notice": each.notice,
            "patch": each.patch() if patch else None,
        }
        for each in comparisons
    ]
    return {"fingerprint": "-".join(each.new for each in comparisons), "worktrees": rows}


@router.post("/tasks/{task_id}/diff/viewed", response={204: None})
def mark_viewed(request: HttpRequest, task_id: int, body: ViewedIn) -> Status[None]:
    """Marks a file as viewed, until that file changes."""
    file = against_base(worktree := body.worktree(task_id)).file(body.path)
    marks.mark_viewed(worktree, file.name, file.version if body.viewed else "")
    return Status(204, None)


@router.post("/tasks/{task_id}/diff/discard")
def discard_file(request: HttpRequest, task_id: int, body: FileIn) -> dict[str, int]:
    """Makes a file as it is in the base. Restoring the checkpoint undoes it."""
    return {"checkpoint_id": file_edits.discard_file(body.worktree(task_id), body.path).pk}


@router.get("/tasks/{task_id}/file")
def read_file(request: HttpRequest, task_id: int, file: Query[FileIn]) -> dict[str, str]:
    read = file_edits.read_file(file.worktree(task_id), file.path)
    return {"text": read.text, "version": read.version}


@router.put("/tasks/{task_id}/file")
def write_file(request: HttpRequest, task_id: int, body: EditIn) -> dict[str, int]:
    return {"checkpoint_id": file_edits.write_file(body.worktree(task_id), body.path, body.text, body.version).pk}


@router.get("/tasks/{task_id}/line-comments", response=list[LineCommentOut])
def list_line_comments(
    request: HttpRequest, response: HttpResponse, task_id: int, paging: Query[Paging]
) -> list[LineComment]:
    return paging.of(LineComment.objects.filter(worktree__task=find(Task, task_id)), request, response)


@router.post("/tasks/{task_id}/line-comments", response={201: LineCommentOut})
def add_line_comment(request: HttpRequest, task_id: int, body: LineCommentIn) -> Status[LineComment]:
    return Status(
        201, services.add_comment(body.worktree(task_id), body.path, body.line, body.text, body.is_removed_line)
    )


@router.patch("/line-comments/{comment_id}", response=LineCommentOut)
def edit_line_comment(request: HttpRequest, comment_id: int, body: TextIn) -> LineComment:
    return services.edit_comment(find(LineComment, comment_id), body.text)


@router.delete("/line-comments/{comment_id}", response={204: None})
def remove_line_comment(request: HttpRequest, comment_id: int) -> Status[None]:
    services.remove_comment(find(LineComment, comment_id))
    return Status(204, None)


@router.post("/tasks/{task_id}/review", response={201: RunOut})
def send_review(request: HttpRequest, task_id: int, body: TextIn | None = None) -> Status[Run]:
    """Sends the draft comments to the agent as one follow-up. Each becomes a fix check."""
    return Status(201, services.send_review(find(Task, task_id), body.text if body else ""))
