"""Views that edit, approve, claim and delete tasks."""

from django.http import HttpRequest, HttpResponse
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from tasks.filters import TaskFilters
from tasks.forms import LinkForm, SelectionForm, TaskForm
from tasks.lib.errors import find
from tasks.lib.web.responses import cleaned, dialog, done, undoable
from tasks.models import Status, Task
from tasks.services import restructure, tasks
from tasks.services.restructure import restore_task
from tasks.services.timeline import summary_versions


@require_POST
def update(request: HttpRequest, task_id: int) -> HttpResponse:
    fields = TaskForm(request.POST).given()
    task = tasks.edit_task(find(Task, task_id), **fields)
    is_other = fields.get("status", task.status) != task.status
    return done(
        request,
        _("Its checks and links make it “%(status)s”.") % {"status": Status(task.status).label} if is_other else "",
    )


@require_POST
def approve(request: HttpRequest, task_id: int) -> HttpResponse:
    tasks.approve_task(find(Task, task_id))
    return done(request, _("Approved."))


@require_POST
def claim(request: HttpRequest) -> HttpResponse:
    task = tasks.claim_task(TaskFilters(request.GET, Task.objects.all()).rows)
    return done(request, go_to=task.get_absolute_url())


@require_POST
def batch(request: HttpRequest) -> HttpResponse:
    ids = cleaned(SelectionForm(request.POST))["ids"]
    if "delete" in request.POST:
        return undoable(request, restructure.delete_tasks(ids))
    if "approve" in request.POST:
        return undoable(request, restructure.approve_tasks(ids))
    return undoable(request, restructure.update_tasks(ids, **TaskForm(request.POST).given()))


@require_POST
def link_repository(request: HttpRequest, task_id: int) -> HttpResponse:
    tasks.set_repository_link(find(Task, task_id), **cleaned(LinkForm(request.POST)))
    return done(request)


@require_POST
def tick_step(request: HttpRequest, task_id: int) -> HttpResponse:
    text = request.POST.get("text", "").replace("\r\n", "\n")
    tasks.tick_step(find(Task, task_id), text, done="done" in request.POST)
    return done(request)


def delete(request: HttpRequest, task_id: int) -> HttpResponse:
    """Delete a task. A GET shows the dialog that asks what becomes of the tasks that depend on it."""
    task = find(Task, task_id)
    if request.method != "POST":
        return dialog(
            request, "tasks/delete.html", {"task": task, "others": len(restructure.with_descendants([task.pk])) - 1}
        )
    snapshot = restructure.delete_tasks([task.pk], cleaned(SelectionForm(request.POST))["dependents"] or "free")
    return undoable(request, snapshot, go_to=reverse("home"), back_to_task=task.pk)


@require_POST
def restore(request: HttpRequest, task_id: int) -> HttpResponse:
    task = restore_task(find(Task.with_deleted.all(), task_id))
    return done(request, _("Restored the task."), go_to=task.get_absolute_url())


def summaries(request: HttpRequest, task_id: int) -> HttpResponse:
    task = find(Task, task_id)
    return dialog(request, "tasks/summaries.html", {"task": task, "versions": summary_versions(task)})
