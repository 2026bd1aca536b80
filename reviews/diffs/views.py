"""The Diff tab. It is loaded after its page, and each file when it comes into sight."""

from django.db.models import Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.translation import gettext as _

from agents.runs.models import IMAGE_TYPES
from agents.worktrees.models import Worktree
from reviews.comments.marks import note_view
from reviews.comments.models import LineComment
from reviews.comments.services import drafts_of
from reviews.diffs.annotations import marked, marked_comparisons
from reviews.diffs.blobs import object_id, read_blob
from reviews.diffs.comparisons import Comparison, path_of
from reviews.diffs.hunks import CONTEXT, read_diff
from reviews.diffs.work import Work, worktrees_of
from reviews.landing.services import fingerprint
from tasks.lib.errors import NotFound, Refused, find
from tasks.lib.text import storable
from tasks.models import Task

FIRST_SCREEN_LINES, FIRST_SCREEN_FILES = 40, 4
# The others follow in a second answer, so that the first screen does not wait for them.
FILES_AT_ONCE = 25


def whole(request: HttpRequest, task_id: int) -> HttpResponse:
    task, is_split = find(Task, task_id), request.GET.get("layout") == "split"
    try:
        comparisons = marked_comparisons(task, request.GET.get("scope", "base"))
    except Refused as problem:
        return render(request, "reviews/diffs/_diff.html", {"problem": problem})
    for comparison in comparisons:
        if comparison.is_present:
            note_view(comparison.worktree, comparison.new)
    return render(request, "reviews/diffs/_diff.html", diff_context(task, comparisons, is_split))


def diff_context(task: Task, comparisons: list[Comparison], is_split: bool = False) -> dict[str, object]:
    """Return the context of `_diff.html`, with the lines of the files on its first screen."""
    files = [(each, file) for each in comparisons for file in each.files]
    room = FIRST_SCREEN_LINES
    for comparison, file in [pair for pair in files if not pair[1].is_viewed][:FIRST_SCREEN_FILES]:
        if room > 0 and not file.is_repository:
            file.body = _body(comparison.worktree, file.path, file.old_blob, file.new_blob)  # type: ignore[attr-defined]
        room -= file.lines + 2 * CONTEXT
    shown = {(each.worktree.pk, file.name) for each, file in files if not file.is_repository}
    return {
        "task": task,
        "stray_drafts": [each for each in drafts_of(task) if (each.worktree_id, each.path) not in shown],
        "comparisons": comparisons,
        "is_split": is_split,
        "at_once": FILES_AT_ONCE,
        "count": len(files),
        "added": sum(file.added or 0 for _comparison, file in files),
        "removed": sum(file.removed or 0 for _comparison, file in files),
        "guards": [pair for pair in files if pair[1].guards],
        "fingerprint": "-".join(each.new for each in comparisons if each.is_present),
    }


def more_files(request: HttpRequest, worktree_id: int) -> HttpResponse:
    old, new = (object_id(request.GET.get(side, "")) for side in ("old", "new"))
    comparison = marked(Comparison(find(Worktree, worktree_id), old, new, "present" in request.GET))
    return render(request, "reviews/diffs/_files.html", {"each": comparison, "files": comparison.files[FILES_AT_ONCE:]})


def state(request: HttpRequest, task_id: int) -> HttpResponse:
    """Tell an open diff that the files have changed, so that it is not swapped under its reader."""
    is_current = fingerprint([Work.of(each) for each in worktrees_of(find(Task, task_id))]) == request.GET.get("shown")
    return HttpResponse() if is_current else render(request, "reviews/diffs/_diff_changed.html")


def one_file(request: HttpRequest, worktree_id: int) -> HttpResponse:
    query = request.GET
    body = _body(
        find(Worktree, worktree_id),
        path_of(query.get("path", "")),
        query.get("old", ""),
        query.get("new", ""),
        "asked" in query,
        "whole" in query,
    )
    return render(request, "reviews/diffs/_file_body.html", {"body": body, "is_split": query.get("layout") == "split"})


def image(request: HttpRequest, worktree_id: int, blob: str, suffix: str) -> HttpResponse:
    if suffix not in IMAGE_TYPES:
        raise NotFound(_("That is no image."))
    return HttpResponse(read_blob(find(Worktree, worktree_id).repository.path, blob), content_type=IMAGE_TYPES[suffix])


def _body(
    worktree: Worktree, path: str, old: str, new: str, is_asked_for: bool = False, is_whole: bool = False
) -> dict[str, object]:
    try:
        diff = read_diff(worktree.repository.path, path, old, new, is_asked_for, is_whole)
    except Refused as problem:
        return {"problem": problem}
    places = {(True, old, line.old): line for hunk in diff.hunks for line in hunk.lines if line.old}
    places |= {(False, new, line.new): line for hunk in diff.hunks for line in hunk.lines if line.new}
    is_open = Q(run=None) | Q(fix__met_at=None, fix__removed_at=None)
    elsewhere: list[LineComment] = []
    for comment in worktree.line_comments.filter(is_open | Q(blob=new), path=storable(path)).select_related("fix"):
        line = places.get((comment.is_removed_line, comment.blob, comment.line))
        (line.comments if line else elsewhere).append(comment)
    suffix = path.rpartition(".")[2].lower()
    images = [each for each in (old, new) if each and diff.is_binary and suffix in IMAGE_TYPES]
    return {"diff": diff, "elsewhere": elsewhere, "worktree_id": worktree.pk, "images": images, "suffix": suffix}
