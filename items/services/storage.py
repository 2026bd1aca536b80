"""Stores what a fetch brought, and notes what is new in it."""

import re

from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from items import news
from items.models import Association, Item, ItemKey, Participation
from items.models.item import MAX_CONTENT
from items.search import index_item
from items.services.imports import fill_imported_tasks
from items.services.items import take_reference
from items.services.links import link_repository_of
from items.services.people import follow_to_task, take_participants
from items.sources.base import Fetched
from tasks.lib.json_types import Json, JsonObject
from tasks.lib.text import storable
from tasks.services.timeline import record

STORED = ("kind", "url", "external_id", "source_title", "content", "messages", "metadata", "state", "began_at")


@transaction.atomic
def store(item: Item, fetched: Fetched) -> tuple[Item, bool]:
    """Store a fetch. Return the item that holds it now, and whether it has news. No change means no event."""
    was_asked_for = item.is_pending
    item = _merged_item(Item.with_removed.get(pk=item.pk), fetched)
    before, is_first = {name: getattr(item, name) for name in STORED}, not item.fetched_at
    if item.is_content_pasted and not (was_asked_for and item.is_pending):  # A text was pasted meanwhile.
        return item, False
    _take(item, fetched)
    take_participants(item, fetched.participants)
    upkeep = {"fetched_at": timezone.now(), "fetch_error": "", "failures": 0, "failed_at": None}
    if (sync := _storable(fetched.sync)) != item.sync:
        upkeep["sync"] = item.sync = sync
    changes = {name: getattr(item, name) for name in STORED if getattr(item, name) != before[name]}
    item.row().update(**upkeep, **changes, is_content_pasted=False, **{"updated_at": timezone.now()} if changes else {})
    if not changes and not is_first:
        fill_imported_tasks(item)
        return item, False
    index_item(item)
    found = {"is_new": True} if is_first else news.between(before, item)
    pasted = {"changes": {"text": {"from": before["content"]}}} if item.is_content_pasted else {}
    links = list(item.associations.live().select_related("task"))
    _record(item, [link.task_id for link in links if found], found, pasted)
    fill_imported_tasks(item)
    for link in links if "external_id" in changes else []:
        link_repository_of(item, link.task)
    return item, bool(found) and not is_first


def _take(item: Item, fetched: Fetched) -> None:
    content = re.sub(r"\r\n?", "\n", _storable(fetched.content)).strip("\n")
    if len(content) > MAX_CONTENT:
        cut = _("\n\n[Only the first 200,000 of its %(count)s characters are kept.]") % {"count": f"{len(content):,}"}
        content = content[: MAX_CONTENT - len(cut)] + cut
    item.source_title = " ".join(_storable(fetched.title).split())[:300]
    item.content, item.messages = content, _storable(fetched.messages)
    item.metadata = item.metadata | _storable(fetched.metadata)
    item.state, item.began_at = fetched.state, fetched.began_at
    if fetched.reference:
        take_reference(item, fetched.reference)


def _record(item: Item, task_ids: list[int], found: JsonObject, more: JsonObject) -> None:
    """Record a fetch on the item's tasks. Even a change that is no news has an event, so that open pages refresh."""
    if found.get("is_new") or not found:
        type, message = "item_fetched", _("Fetched %(title)s") % {"title": item}
    else:
        type, message = "item_changed", f"{item}: {', '.join(news.in_words([found]))}"
    for task_id in task_ids or [None]:  # type: ignore[list-item]
        record(type, message, task_id, item_id=item.pk, news=found, **more)


def _merged_item(item: Item, fetched: Fetched) -> Item:
    """Return the item to store a fetch in. If another item has that resource already, merge this one into it.

    A short hash, a link to a reply or a moved issue may turn out to be an item that is there already.
    """
    if not fetched.reference:
        return item
    other = ItemKey.objects.get_or_create(key=fetched.reference.key, defaults={"item": item})[0].item
    if other == item:
        return item
    for link in item.associations.all():
        if twin := Association.objects.filter(task=link.task_id, item=other).first():
            link.note = "\n".join(dict.fromkeys(filter(None, [twin.note, link.note])))[:2000]
            link.removed_at = link.removed_at and twin.removed_at
            for name in ("is_origin", "imported_title", "imported_text"):
                setattr(link, name, getattr(link, name) or getattr(twin, name))
            twin.delete()
        link.item = other
        link.save()
        follow_to_task(link.task_id, list(other.participations.values_list("person_id", flat=True)))
    people = [Participation(item=other, person_id=each.person_id, role=each.role) for each in item.participations.all()]
    Participation.objects.bulk_create(people, ignore_conflicts=True)
    item.keys.update(item=other)
    item.same_as, item.removed_at = other, timezone.now()
    item.save()
    index_item(item)
    other.custom_title, other.removed_at = other.custom_title or item.custom_title, None
    other.save()
    index_item(other)
    record("items_merged", _("A link turned out to be %(title)s") % {"title": other}, item_id=other.pk)
    return other


def _storable(value: Json) -> Json:
    """Make every text in a JSON value safe for the database."""
    if isinstance(value, str):
        return storable(value)
    if isinstance(value, dict):
        return {key: _storable(each) for key, each in value.items()}
    return [_storable(each) for each in value] if isinstance(value, list) else value
