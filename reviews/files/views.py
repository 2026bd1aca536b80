"""The parts of the Files tab that load by themselves, and the paths that `@` completes."""

import hashlib

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.translation import gettext as _
from django.views.decorators.gzip import gzip_page

from agents.worktrees.models import Worktree
from reviews.files import listing
from reviews.files.panels import file_context
from reviews.files.reading import ShownFile
from tasks.lib.errors import NotFound, Refused, find
from tasks.models import Repository


@gzip_page
def worktree_paths(request: HttpRequest, worktree_id: int) -> HttpResponse:
    return _paths(request, listing.paths_in(find(Worktree, worktree_id)))


@gzip_page
def repository_paths(request: HttpRequest, repository_id: int) -> HttpResponse:
    return _paths(request, listing.paths_to_come(find(Repository, repository_id)))


def _paths(request: HttpRequest, paths: list[str]) -> HttpResponse:
    """Send all paths, the shortest first, for the browser to match as it is typed. It may have that version already."""
    body = "\0".join(sorted(paths, key=len)).encode()
    if (version := hashlib.sha256(body).hexdigest()) == request.GET.get("known"):
        return HttpResponse(status=204)
    return HttpResponse(body, content_type="text/plain; charset=utf-8", headers={"X-Version": version})


def search(request: HttpRequest, worktree_id: int) -> HttpResponse:
    worktree = find(Worktree, worktree_id)
    try:
        found: dict[str, object] = {"matches": listing.search(worktree, request.GET.get("q", ""))}
    except Refused as problem:
        found = {"problem": problem}
    return render(request, "reviews/files/_matches.html", {"files_worktree": worktree, **found})


def file(request: HttpRequest, worktree_id: int) -> HttpResponse:
    """Render a file, unless the page shows that version."""
    context = file_context(find(Worktree, worktree_id), request.GET.get("path", ""), request.GET.get("line", ""))
    if context["file_version"] == request.GET.get("known"):
        return HttpResponse(status=204)
    return render(request, "reviews/files/_file.html", context)


def image(request: HttpRequest, worktree_id: int) -> HttpResponse:
    shown = ShownFile.read(find(Worktree, worktree_id), request.GET.get("path", ""))
    if not shown.image_type:
        raise NotFound(_("That is no image."))
    return HttpResponse(shown.content, content_type=shown.image_type)
