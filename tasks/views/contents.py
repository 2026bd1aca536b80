"""Views that change a task's checks, comments and metadata."""

from django.http import HttpRequest, HttpResponse
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from tasks.forms import CheckForm, CommentForm, MetadataForm
from tasks.lib.errors import find
from tasks.lib.web.responses import cleaned, dialog, done
from tasks.models import Check, Comment, Task
from tasks.services import checks, comments
from tasks.services.tasks import change_metadata


@require_POST
def add_check(request: HttpRequest, task_id: int) -> HttpResponse:
    fields = cleaned(CheckForm(request.POST))
    checks.add_check(find(Task, task_id), fields["text"], fields["kind"], fields["command"], fields["repository_id"])
    return done(request)


def edit_check(request: HttpRequest, check_id: int) -> HttpResponse:
    check = find(Check, check_id)
    if request.method != "POST":
        return dialog(request, "tasks/check.html", {"check": check, "kinds": Check.Kind.choices})
    fields = cleaned(CheckForm(request.POST))
    names = ("text", "kind", "command", "evidence")
    edits = {name: (fields[f"shown_{name}"], fields[name]) for name in names if fields[name] != fields[f"shown_{name}"]}
    options = (fields["paths"], fields["retries"] or 0) if "paths" in request.POST and fields["command"] else None
    checks.apply_edits(check, edits, options, tick="tick" in request.POST)
    return done(request)


@require_POST
def tick_check(request: HttpRequest, check_id: int) -> HttpResponse:
    checks.tick_check(find(Check, check_id), met="met" in request.POST)
    return done(request)


@require_POST
def remove_check(request: HttpRequest, check_id: int) -> HttpResponse:
    checks.remove_check(find(Check, check_id))
    return done(request, _("Removed the check."), undo=reverse("check_restore", args=[check_id]))


@require_POST
def restore_check(request: HttpRequest, check_id: int) -> HttpResponse:
    checks.restore_check(find(Check.with_removed.all(), check_id))
    return done(request)


@require_POST
def add_comment(request: HttpRequest, task_id: int) -> HttpResponse:
    comments.add_comment(find(Task, task_id), cleaned(CommentForm(request.POST))["text"])
    return done(request)


@require_POST
def edit_comment(request: HttpRequest, comment_id: int) -> HttpResponse:
    comments.edit_comment(find(Comment, comment_id), **{"text": "", **CommentForm(request.POST).given()})
    return done(request)


@require_POST
def remove_comment(request: HttpRequest, comment_id: int) -> HttpResponse:
    comments.remove_comment(find(Comment, comment_id))
    return done(request, _("Removed the comment."), undo=reverse("comment_restore", args=[comment_id]))


@require_POST
def restore_comment(request: HttpRequest, comment_id: int) -> HttpResponse:
    comments.restore_comment(find(Comment.with_removed.all(), comment_id))
    return done(request)


def metadata(request: HttpRequest, task_id: int) -> HttpResponse:
    task = find(Task, task_id)
    if request.method != "POST":
        return dialog(request, "tasks/metadata.html", {})
    if "unset" in request.POST:
        change_metadata(task, unset=[request.POST["unset"]])
    else:
        fields = cleaned(MetadataForm(request.POST))
        change_metadata(task, {fields["key"]: fields["value"]})
    return done(request)
