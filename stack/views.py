from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.utils.text import Truncator
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from stack import services
from stack.models import StackEntry
from tasks.forms import Changes, TaskForm, Text
from tasks.lib.errors import find
from tasks.lib.web.pagination import number_in, page_of
from tasks.lib.web.responses import cleaned, dialog, done
from tasks.models import Snapshot, Status, Task
from tasks.models.task import CLOSED
from tasks.search import index
from tasks.views import tasks as task_views


class PushForm(Changes):
    line = Text()
    position = Text()


class MoveForm(Changes):
    """Where an entry goes: by a number of places, above or below another entry, or else to the top."""

    steps = forms.IntegerField(required=False)
    above = forms.IntegerField(required=False)
    below = forms.IntegerField(required=False)


def page(request: HttpRequest) -> HttpResponse:
    is_history = "history" in request.GET
    entries = StackEntry.objects.history() if is_history else StackEntry.objects.stacked()
    if words := request.GET.get("q", "").strip():
        entries = entries.filter(task__in=index.matching_ids(index.TASK, words))
    shown = page_of(request, entries.select_related("task").defer("task__description", "task__next_steps"), 50)
    return render(
        request, "stack/stack.html", {"page": shown, "is_history": is_history, "is_numbered": not (words or is_history)}
    )


@require_POST
def push_new(request: HttpRequest) -> HttpResponse:
    fields = cleaned(PushForm(request.POST))
    services.push_new(fields["position"] or "top", line=fields["line"])
    return done(request)


@require_POST
def push(request: HttpRequest, task_id: int) -> HttpResponse:
    services.push(find(Task, task_id))
    return done(request, _("It is the current task."))


@require_POST
def move(request: HttpRequest, entry_id: int) -> HttpResponse:
    entry, where = find(StackEntry, entry_id), cleaned(MoveForm(request.POST))
    if other := where["above"] or where["below"]:
        services.move_beside(entry, find(StackEntry, other), below=not where["above"])
    elif where["steps"]:
        services.move_by(entry, where["steps"])
    else:
        services.move(entry, 0)
    return done(request)


def set_status(request: HttpRequest, entry_id: int) -> HttpResponse:
    """Set a task's status from its row. Closing it takes the row away, so that offers Undo."""
    entry = find(StackEntry.objects.select_related("task"), entry_id)
    if request.method != "POST":
        return dialog(request, "stack/status.html", {"task": find(Task, entry.task_id), "statuses": Status.choices})
    fields = TaskForm(request.POST).given()
    if entry.left_at or fields.get("status") not in CLOSED:
        return task_views.update(request, entry.task_id)
    position = services.position_of(entry)
    snapshot = services.close(entry, fields["status"], fields.get("force", False))
    words = _("Marked “%(title)s” as done.") if fields["status"] == Status.DONE else _("Cancelled “%(title)s”.")
    undo = reverse("stack_reopen", args=[entry.pk, snapshot.pk], query={"position": position})
    return done(request, words % {"title": Truncator(entry.task.title).chars(60)}, undo=undo)


@require_POST
def reopen(request: HttpRequest, entry_id: int, snapshot_id: int) -> HttpResponse:
    snapshot = find(Snapshot.objects.whole(), snapshot_id)
    services.reopen(find(StackEntry, entry_id), snapshot, number_in(request, "position"))
    return done(request)


@require_POST
def remove(request: HttpRequest, entry_id: int) -> HttpResponse:
    services.remove(find(StackEntry, entry_id))
    return done(request, _("Took it off the stack. The task is kept."), undo=reverse("stack_put_back", args=[entry_id]))


@require_POST
def put_back(request: HttpRequest, entry_id: int) -> HttpResponse:
    services.put_back(find(StackEntry, entry_id))
    return done(request)
