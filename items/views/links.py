"""The views behind a task's Context tab."""

from django.http import HttpRequest, HttpResponse
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from items.forms import PasteForm
from items.services import items, links
from tasks.forms import PickedTaskForm
from tasks.lib.errors import find
from tasks.lib.web.responses import cleaned, dialog, done
from tasks.models import Task


@require_POST
def paste(request: HttpRequest, task_id: int) -> HttpResponse:
    links.paste_on_task(find(Task, task_id), cleaned(PasteForm(request.POST))["text"])
    return done(request)


def pick_task(request: HttpRequest, item_id: int) -> HttpResponse:
    item = items.find_item(item_id)
    if request.method != "POST":
        return dialog(request, "tasks/pick.html", {"heading": _("Link to a task"), "action": _("Link")})
    links.associate(PickedTaskForm(request.POST).task(), item)
    return done(request)


@require_POST
def relink(request: HttpRequest, task_id: int, item_id: int) -> HttpResponse:
    links.associate(find(Task, task_id), items.find_item(item_id))
    return done(request)


@require_POST
def note(request: HttpRequest, task_id: int, item_id: int) -> HttpResponse:
    links.set_note(links.find_link(find(Task, task_id), item_id), cleaned(PasteForm(request.POST))["note"])
    return done(request)


@require_POST
def unlink(request: HttpRequest, task_id: int, item_id: int) -> HttpResponse:
    links.dissociate(find(Task, task_id), items.find_item(item_id))
    return done(request, _("Unlinked the item."), undo=reverse("item_relink", args=[task_id, item_id]))


@require_POST
def refresh_all(request: HttpRequest, task_id: int) -> HttpResponse:
    items.refresh_items_of(find(Task, task_id))
    return done(request)
