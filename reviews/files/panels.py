"""Builds the Files tab of the task page."""

import hashlib
from collections.abc import Sequence

from django.http import HttpRequest

from agents.runs.models import Run
from agents.worktrees.models import Worktree
from reviews.files.reading import ShownFile
from tasks.lib.errors import Refused
from tasks.lib.web.pagination import number_in
from tasks.lib.web.responses import is_refresh


def task_panels(
    request: HttpRequest, tab: str, worktrees: Sequence[Worktree], last_run: Run | None
) -> dict[str, object]:
    """Show the worktree that the address names, else the one that the agent last worked in."""
    by_id = {each.pk: each for each in worktrees}
    worked_in = by_id.get(last_run.session.worktree_id or 0) if last_run else None
    usual = worked_in or next(iter(worktrees), None)
    worktree = by_id.get(number_in(request, "worktree"), usual)
    panels: dict[str, object] = {"files_worktree": worktree, "composer_worktree": usual}
    if tab != "files" or not worktree or not (path := request.GET.get("path", "")):
        return panels
    lines = request.GET.get("line", "")
    key = hashlib.sha256(f"{worktree.pk}/{path}:{lines}".encode()).hexdigest()[:12]
    panels |= {"path": path, "lines": lines, "file_key": key}
    return panels if is_refresh(request) else panels | file_context(worktree, path, lines)


def file_context(worktree: Worktree, path: str, lines: str) -> dict[str, object]:
    context: dict[str, object] = {"files_worktree": worktree, "path": path, "lines": lines}
    try:
        file = ShownFile.read(worktree, path, lines)
    except Refused as problem:
        return context | {"file_problem": problem, "file_version": "none"}
    return context | {"file": file, "file_version": file.version}
