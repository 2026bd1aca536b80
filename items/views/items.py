"""The Items page, an item's page, and the views that edit items."""

from datetime import datetime

from django.db.models import Count, Prefetch
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from items.filters import ItemFilters
from items.forms import DocsForm, ItemForm, PasteForm
from items.models import Association, Item, Source
from items.services import items, people
from items.services.research import start_docs
from tasks.forms import PersonForm
from tasks.lib.errors import find
from tasks.lib.web.pagination import number_in, page_of
from tasks.lib.web.responses import cleaned, dialog, done
from tasks.models import Person, Task
from tasks.services.people import find_person

ROWS = 50
MESSAGES = 50


def index(request: HttpRequest) -> HttpResponse:
    query = request.GET.copy()
    query.pop("source", None)
    counts = dict(ItemFilters.rows(query).order_by().values_list("source").annotate(Count("pk")))
    links = Association.objects.live().select_related("task").only("item", "task__title", "task__status")
    rows = ItemFilters.rows(request.GET).prefetch_related(Prefetch("associations", links[:3], "links"))
    context = {
        "page": page_of(request, rows, ROWS),
        "sources": [(each, counts[each]) for each in Source if each in counts],
        "states": {
            "open": _("Open"),
            "closed": _("Closed"),
            "merged": _("Merged"),
            "failed": _("Could not be fetched"),
        },
        "picked_person": find_person(request.GET["person"]) if request.GET.get("person") else None,
    }
    return render(request, "items/items.html", context)


def detail(request: HttpRequest, item_id: int) -> HttpResponse:
    item = find(Item.with_removed.defer("sync"), item_id)
    if item.same_as_id:
        return redirect("item", item.same_as_id)
    new = min(number_in(request, "new"), len(item.messages))
    shown = item.messages[-max(number_in(request, "messages", MESSAGES), new) :]
    context = {
        "item": item,
        "messages_shown": [{**each, "at": datetime.fromisoformat(each["at"])} for each in shown],
        "new_count": new,
        "earlier": len(item.messages) - len(shown),
        "more": len(shown) + 4 * MESSAGES,
        "links": item.associations.live().select_related("task")[:ROWS],
        "people": item.participations.live().select_related("person")[:100],
    }
    return render(request, "items/item.html", context)


def add(request: HttpRequest) -> HttpResponse:
    if request.method != "POST":
        return dialog(request, "items/add.html", {})
    added = items.add_items(cleaned(PasteForm(request.POST))["text"])
    return done(request, go_to=added[0].get_absolute_url() if len(added) == 1 else reverse("items"))


@require_POST
def edit(request: HttpRequest, item_id: int) -> HttpResponse:
    items.update_item(items.find_item(item_id), **ItemForm(request.POST).given())
    return done(request)


@require_POST
def refresh(request: HttpRequest, item_id: int) -> HttpResponse:
    items.refresh_item(items.find_item(item_id))
    return done(request)


@require_POST
def remove(request: HttpRequest, item_id: int) -> HttpResponse:
    items.remove_item(item := items.find_item(item_id))
    return done(request, _("Removed the item."), go_to=reverse("items"), undo=reverse("item_restore", args=[item.pk]))


@require_POST
def restore(request: HttpRequest, item_id: int) -> HttpResponse:
    return done(request, go_to=items.restore_item(find(Item.with_removed.all(), item_id)).get_absolute_url())


@require_POST
def person(request: HttpRequest, item_id: int) -> HttpResponse:
    item = items.find_item(item_id)
    if "unlink" in request.POST:
        people.remove_participant(item, find(Person, request.POST["unlink"]))
    else:
        people.add_participant(item, cleaned(PersonForm(request.POST))["name"])
    return done(request)


def docs(request: HttpRequest) -> HttpResponse:
    if request.method != "POST":
        return dialog(request, "items/docs.html", {})
    task = find(Task, request.GET["task"]) if "task" in request.GET else None
    item = start_docs(task=task, **cleaned(DocsForm(request.POST)))
    return done(request, go_to="" if task else item.get_absolute_url())
