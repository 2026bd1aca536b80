"""API routes for items and their links to tasks and people."""

from django.http import HttpRequest, HttpResponse
from django.utils.translation import gettext as _
from ninja import Query, Router, Schema, Status

from items.api.schemas import AssociationOut, ItemChanges, ItemIn, ItemOut, ItemRowOut, LinkedItemOut, Waiting
from items.filters import ItemFilters
from items.models import Association, Item
from items.services import items, links, people
from items.services.research import start_docs
from tasks.api.people import MORE_DETAILS, PersonLink
from tasks.api.schemas import PersonOut
from tasks.lib.errors import Invalid, find
from tasks.lib.web.api import Body, Paging, agents_too
from tasks.models import Person, Task
from tasks.services.people import require_person_named

router = Router(tags=["items"])


def items_of(person: Person) -> dict[str, object]:
    ids = list(person.participations.live().values_list("item_id", flat=True))
    return {"item_ids": ids, "item_count": len(ids)}


MORE_DETAILS.append(items_of)


class ItemNarrowing(Schema):
    """The filters of a list of items."""

    source: str = ""
    # open, closed, merged, or failed for those whose last fetch did.
    state: str = ""
    task_id: int | None = None
    person: str = ""
    q: str = ""


class ItemEdit(ItemChanges):
    # The content as last read. If it has changed since, the answer is 412.
    expected: str | None = None


class AssociationIn(Body):
    item_id: int | None = None
    item: ItemIn | None = None
    note: str = ""


class DocsIn(Body):
    # Such as django, next-auth@5 or Context7's own id, /vercel/next.js.
    library: str
    query: str = ""
    limit: int = 20
    task_id: int | None = None


@router.get("/items", response=list[ItemRowOut], auth=agents_too)
def list_items(
    request: HttpRequest, response: HttpResponse, paging: Query[Paging], narrowing: Query[ItemNarrowing]
) -> list[Item]:
    """Lists the items without their texts, last changed first."""
    return paging.of(ItemRowOut.with_links(ItemFilters.rows(request.GET)), request, response)


@router.post("/items", response={201: ItemOut}, auth=agents_too)
def add_item(request: HttpRequest, body: ItemIn, waiting: Query[Waiting]) -> Status[Item]:
    """Adds an item, or gives the resource's existing one. If its fetch fails, it is kept with a `fetch_error`."""
    return Status(201, waiting.for_item(items.add_item(**body.given())))


@router.get("/items/{item_id}", response=ItemOut, auth=agents_too)
def get_item(request: HttpRequest, item_id: int) -> Item:
    return items.find_item(item_id)


@router.patch("/items/{item_id}", response=ItemOut, auth=agents_too)
def update_item(request: HttpRequest, item_id: int, body: ItemEdit) -> Item:
    """Changes an item. A blank title gives back the source's."""
    return items.update_item(items.find_item(item_id), **body.given())


@router.delete("/items/{item_id}", response={204: None})
def remove_item(request: HttpRequest, item_id: int) -> Status[None]:
    items.remove_item(items.find_item(item_id))
    return Status(204, None)


@router.post("/items/{item_id}/restore", response=ItemOut)
def restore_item(request: HttpRequest, item_id: int) -> Item:
    return items.restore_item(find(Item.with_removed.all(), item_id))


@router.post("/items/{item_id}/refresh", response=ItemOut, auth=agents_too)
def refresh_item(request: HttpRequest, item_id: int, waiting: Query[Waiting]) -> Item:
    return waiting.for_item(items.refresh_item(items.find_item(item_id)))


@router.post("/items/{item_id}/people", response={201: PersonOut}, auth=agents_too)
def link_item_person(request: HttpRequest, item_id: int, body: PersonLink) -> Status[Person]:
    return Status(201, people.add_participant(items.find_item(item_id), body.who()))


@router.delete("/items/{item_id}/people/{path:person}", response={204: None}, auth=agents_too)
def unlink_item_person(request: HttpRequest, item_id: int, person: str) -> Status[None]:
    people.remove_participant(items.find_item(item_id), require_person_named(person))
    return Status(204, None)


@router.get("/tasks/{task_id}/items", response=list[LinkedItemOut], auth=agents_too)
def list_associations(
    request: HttpRequest, response: HttpResponse, task_id: int, paging: Query[Paging]
) -> list[Association]:
    return paging.of(find(Task, task_id).associations.live().light(), request, response)


@router.post("/tasks/{task_id}/items", response={201: AssociationOut}, auth=agents_too)
def associate(request: HttpRequest, task_id: int, body: AssociationIn, waiting: Query[Waiting]) -> Status[Association]:
    """Links an item to the task. Linking it again only replaces the note."""
    task = find(Task, task_id)
    if bool(body.item) == bool(body.item_id):
        raise Invalid(_("Give either an item_id or an item."))
    if body.item:
        link = links.add_to_task(task, body.note, **body.item.given())
    else:
        link = links.associate(task, items.find_item(body.item_id), body.note)
    return Status(201, links.find_link(task, waiting.for_item(items.find_item(link.item_id)).pk))


@router.delete("/tasks/{task_id}/items/{item_id}", response={204: None}, auth=agents_too)
def dissociate(request: HttpRequest, task_id: int, item_id: int) -> Status[None]:
    links.dissociate(find(Task, task_id), items.find_item(item_id))
    return Status(204, None)


@router.post("/library-docs", response={201: ItemOut}, auth=agents_too)
def fetch_docs(request: HttpRequest, body: DocsIn, waiting: Query[Waiting]) -> Status[Item]:
    """Fetches a library's documentation from Context7, as an item."""
    task = find(Task, body.task_id) if body.task_id else None
    return Status(201, waiting.for_item(start_docs(body.library, task, body.query, body.limit)))
