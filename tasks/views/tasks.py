from django.http import HttpRequest, HttpResponse
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from tasks.errors import find
from tasks.forms import LinkForm, TaskForm
from tasks.models import Priority, Repository, Task
from tasks.services import tasks
from tasks.web.responses import cleaned, dialog, done


def create(request: HttpRequest) -> HttpResponse:
    if request.method == "POST":
        task = tasks.create_task(**{"title": "", **TaskForm(request.POST).given()})
        return done(request, go_to=task.get_absolute_url())
    latest = Task.objects.order_by("-pk").first()
    repositories = list(Repository.objects.all())
    suggested = (
        latest.repository_ids[:1] if latest and len(repositories) > 1 else [each.pk for each in repositories[:1]]
    )
    return dialog(
        request,
        "tasks/new.html",
        {"repositories": repositories, "suggested": suggested, "priorities": Priority.choices},
    )


@require_POST
def update(request: HttpRequest, task_id: int) -> HttpResponse:
    tasks.update_task(find(Task, task_id), **TaskForm(request.POST).given())
    return done(request)


@require_POST
def link_repository(request: HttpRequest, task_id: int) -> HttpResponse:
    tasks.set_repository_link(find(Task, task_id), **cleaned(LinkForm(request.POST)))
    return done(request)


@require_POST
def tick_step(request: HttpRequest, task_id: int) -> HttpResponse:
    text = request.POST.get("text", "").replace("\r\n", "\n")
    tasks.tick_step(find(Task, task_id), text, done="done" in request.POST)
    return done(request)


@require_POST
def delete(request: HttpRequest, task_id: int) -> HttpResponse:
    task = find(Task, task_id)
    tasks.delete_task(task)
    message = _("Deleted “%(title)s”.") % {"title": task}
    return done(request, message, go_to=reverse("home"), undo=reverse("task_restore", args=[task.pk]))


@require_POST
def restore(request: HttpRequest, task_id: int) -> HttpResponse:
    task = tasks.restore_task(find(Task.with_deleted.all(), task_id))
    return done(request, _("Restored the task."), go_to=task.get_absolute_url())
