from django.http import HttpRequest, HttpResponse
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from agents.worktrees.models import Checkpoint, Worktree
from reviews.comments import file_edits, marks, services
from reviews.comments.forms import FileForm, LineCommentForm, TextForm
from reviews.comments.models import LineComment
from reviews.diffs.comparisons import path_of
from tasks.lib.errors import find
from tasks.lib.text import storable
from tasks.lib.web.responses import cleaned, dialog, done
from tasks.models import Task


@require_POST
def viewed(request: HttpRequest, worktree_id: int) -> HttpResponse:
    marks.mark_viewed(
        find(Worktree, worktree_id), storable(path_of(request.POST.get("path", ""))), request.POST.get("version", "")
    )
    return HttpResponse(status=204)


def edit(request: HttpRequest, worktree_id: int) -> HttpResponse:
    worktree, path = find(Worktree, worktree_id), path_of(request.GET.get("path", ""))
    if request.method != "POST":
        return dialog(
            request,
            "reviews/comments/edit_file.html",
            {"name": storable(path), "file": file_edits.read_file(worktree, path)},
        )
    return _undoable(
        request, _("Saved the file."), file_edits.write_file(worktree, path, **cleaned(FileForm(request.POST)))
    )


@require_POST
def discard(request: HttpRequest, worktree_id: int) -> HttpResponse:
    undo = file_edits.discard_file(find(Worktree, worktree_id), path_of(request.POST.get("path", "")))
    if LineComment.with_removed.filter(worktree=worktree_id, removed_at=undo.created_at).exists():
        return _undoable(request, _("Discarded the changes to that file, and your draft comments on it."), undo)
    return _undoable(request, _("Discarded the changes to that file."), undo)


@require_POST
def take_back(request: HttpRequest, checkpoint_id: int) -> HttpResponse:
    return _undoable(request, _("Restored that file."), file_edits.take_back(find(Checkpoint, checkpoint_id)))


@require_POST
def comment(request: HttpRequest, worktree_id: int) -> HttpResponse:
    fields = cleaned(LineCommentForm(request.POST))
    services.add_comment(find(Worktree, worktree_id), **fields | {"path": storable(path_of(fields["path"]))})
    return done(request)


@require_POST
def edit_comment(request: HttpRequest, comment_id: int) -> HttpResponse:
    services.edit_comment(find(LineComment, comment_id), **cleaned(TextForm(request.POST)))
    return done(request)


@require_POST
def remove_comment(request: HttpRequest, comment_id: int) -> HttpResponse:
    services.remove_comment(find(LineComment.with_removed.all(), comment_id), undo="undo" in request.GET)
    return (
        done(request)
        if "undo" in request.GET
        else done(request, _("Removed the comment."), undo=f"{request.path}?undo")
    )


def send(request: HttpRequest, task_id: int) -> HttpResponse:
    task = find(Task, task_id)
    if request.method != "POST":
        return dialog(request, "reviews/comments/send_review.html", {"task": task, "drafts": services.drafts_of(task)})
    services.send_review(task, cleaned(TextForm(request.POST))["text"])
    return done(request, go_to=f"{task.get_absolute_url()}?tab=checks")


def _undoable(request: HttpRequest, message: str, checkpoint: Checkpoint) -> HttpResponse:
    return done(request, message, undo=reverse("file_take_back", args=[checkpoint.pk]))
