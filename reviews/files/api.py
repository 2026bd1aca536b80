"""API routes that list and search the files of a task's worktree."""

from django.http import HttpRequest, HttpResponse
from ninja import Query, Router, Schema

from reviews.diffs.work import chosen_worktree
from reviews.files import listing
from tasks.lib.errors import find
from tasks.lib.web.api import Paging
from tasks.models import Task

router = Router(tags=["files"])


class PathOut(Schema):
    path: str


class MatchOut(PathOut):
    line: int
    text: str


class MatchesOut(Schema):
    rows: list[MatchOut]
    has_more: bool


@router.get("/tasks/{task_id}/files", response=list[PathOut])
def list_files(
    request: HttpRequest,
    response: HttpResponse,
    task_id: int,
    paging: Query[Paging],
    q: str = "",
    worktree_id: int | None = None,
) -> list[dict[str, str]]:
    """Lists the files that git does not ignore. With `q`, those whose path has each of its words."""
    paths, words = listing.paths_in(chosen_worktree(find(Task, task_id), worktree_id)), q.lower().split()
    return paging.of(
        [{"path": path} for path in paths if all(word in path.lower() for word in words)], request, response
    )


@router.get("/tasks/{task_id}/files/search", response=MatchesOut)
def search_files(request: HttpRequest, task_id: int, q: str, worktree_id: int | None = None) -> listing.Matches:
    """Gives the first 300 lines that hold the text `q`. Letter case counts only if it has a capital."""
    return listing.search(chosen_worktree(find(Task, task_id), worktree_id), q)
