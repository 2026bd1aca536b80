"""Services that link items to tasks."""

from typing import Unpack

from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from items.models import Association, Item, Source
from items.references import github_repository_of
from items.services.items import ItemFields, add_item, add_items
from items.services.people import follow_to_task
from items.signals import item_linked
from tasks.lib.errors import NotFound, find, validate
from tasks.models import Repository, Task
from tasks.services.tasks import set_repository_link
from tasks.services.timeline import record


@transaction.atomic
def associate(task: Task, item: Item, note: str = "") -> Association:
    """Link an item to a task, with its people and its repository. Linking it again only replaces the note."""
    link = Association.objects.filter(task=find(Task, task.pk), item=item).first() or Association(task=task, item=item)
    is_new, earlier = not link.pk or bool(link.removed_at), link.note
    link.note, link.removed_at = note.strip() or link.note, None
    validate(link, exclude=["task", "item"])
    link.save()
    if is_new:
        record("item_added", _("Linked %(title)s") % {"title": item}, task.pk, item_id=item.pk)
        follow_to_task(task.pk, list(item.participations.values_list("person_id", flat=True)))
        link_repository_of(item, task)
        item_linked.send(Item, item=item)
    elif link.note != earlier:
        _record_note(link, earlier)
    return link


@transaction.atomic
def paste_on_task(task: Task, pasted: str) -> None:
    """Add the items in a pasted text, and link each to the task."""
    for item in add_items(pasted):
        associate(task, item)


@transaction.atomic
def add_to_task(
    task: Task, note: str, url: str, *, source: str = "", fetch: bool = True, **fields: Unpack[ItemFields]
) -> Association:
    """Add an item and link it to the task, or do neither."""
    return associate(task, add_item(url, source=source, fetch=fetch, **fields), note)


@transaction.atomic
def set_note(link: Association, note: str) -> None:
    earlier, link.note = link.note, note.strip()
    validate(link, exclude=["task", "item"])
    link.save(update_fields=["note"])
    _record_note(link, earlier)


@transaction.atomic
def dissociate(task: Task, item: Item) -> None:
    """Unlink an item from a task. The item stays, and so do the people whom it brought."""
    find_link(task, item.pk)
    task.associations.filter(item=item).update(removed_at=timezone.now())
    record("item_removed", _("Unlinked %(title)s") % {"title": item}, task.pk, item_id=item.pk)


def find_link(task: Task, item_id: int) -> Association:
    if link := task.associations.live().filter(item_id=item_id).first():
        return link
    raise NotFound(_("Item %(item)s is not linked to task %(id)s.") % {"item": item_id, "id": task.pk})


def link_repository_of(item: Item, task: Task) -> None:
    if (ids := repositories_of(item, task.repository_ids)) and ids[0] not in task.repository_ids:
        set_repository_link(task, ids[0], linked=True)


def repositories_of(item: Item, preferred: list[int]) -> list[int]:
    """Return the ids of the registered checkouts of the item's repository, `preferred` ones first."""
    if item.source != Source.GITHUB:
        return []
    name = f"{item.metadata['owner']}/{item.metadata['repo']}".lower()
    candidates = Repository.objects.filter(remote_url__icontains=name)
    ids = [each.pk for each in candidates if github_repository_of(each.remote_url).lower() == name]
    return sorted(ids, key=lambda pk: pk not in preferred)


def _record_note(link: Association, earlier: str) -> None:
    message = _("Changed the note on %(title)s") % {"title": link.item}
    record("item_noted", message, link.task_id, item_id=link.item_id, changes={"text": {"from": earlier}})
