"""Services that add, edit and remove items."""

from typing import TypedDict, Unpack

from django.db import transaction
from django.utils import timezone
from django.utils.text import Truncator
from django.utils.translation import gettext as _

from items.models import Item, ItemKey, Source
from items.models.item import REFRESHABLE, readable
from items.references import NOTE, Reference, links_in, read_reference
from items.refresh.queue import want
from items.search import index_item
from tasks.lib import provenance
from tasks.lib.errors import Invalid, Refused, find, validate
from tasks.lib.json_types import JsonObject
from tasks.lib.provenance import Actor
from tasks.models import Task
from tasks.parsing.choices import one_of
from tasks.services.fields import require_unchanged
from tasks.services.timeline import record


class ItemFields(TypedDict, total=False):
    """The editable values of an item. None leaves one as it is."""

    title: str | None
    content: str | None
    kind: str
    metadata: JsonObject | None


def find_item(pk: int | str | None) -> Item:
    """Return an item by its id. The id of a duplicate leads to the item that it was merged into."""
    item = find(Item.with_removed.filter(readable()), pk)
    return find_item(item.same_as_id) if item.same_as_id else find(Item, pk) if item.removed_at else item


def add_items(pasted: str) -> list[Item]:
    """Add an item for each link in a pasted text, or one note if it holds anything else."""
    with transaction.atomic():
        return list(dict.fromkeys(map(add_item, links_in(pasted) or [pasted])))


@transaction.atomic
def add_item(url: str = "", *, source: str = "", fetch: bool = True, **fields: Unpack[ItemFields]) -> Item:
    """Add an item for `url`, which is anything that was pasted. A known resource gives its existing item."""
    source = source and one_of(Source.values, source, _("Source"))
    reference = NOTE if source == Source.NOTE else read_reference(url)
    if source and source != reference.source:
        raise Invalid(_("That is no link of the source “%(source)s”; leave the source out.") % {"source": source})
    if reference is NOTE and not source and len(links_in(url)) > 1:
        raise Invalid(_("That is several links; add one at a time, or give them as the content of a note."))
    if reference is NOTE:
        item = Item(source=Source.NOTE)
        fields["content"] = "\n\n".join(filter(None, [url.strip(), (fields.get("content") or "").strip()]))
        _edit(item, **fields)
        _save(item, "item_created", _("Wrote the note “%(title)s”"))
        return item
    item = item_for(reference)
    if any(fields.values()):  # A blank value must not clear that of an item that is there.
        update_item(
            item,
            title=fields.get("title") or None,
            content=fields.get("content") or None,
            kind=fields.get("kind", ""),
            metadata=fields.get("metadata") or None,
        )
    if fetch and not item.is_content_pasted:
        want(item)
    return item


def item_for(reference: Reference) -> Item:
    """Return a resource's item, creating or restoring it if need be. The caller holds a transaction."""
    known = ItemKey.objects.filter(key=reference.key).select_related("item").first()
    item = known.item if known else Item(source=reference.source)
    is_person = provenance.current().actor == Actor.HUMAN
    # A later link may say more, such as which kind of Drive file it is.
    if not known or (is_person and not item.fetched_at):
        take_reference(item, reference)
    item.is_url_from_person |= is_person and item.url == reference.url
    if not known or item.removed_at:
        item.removed_at = None
        _save(item, "item_created", _("Added the item %(title)s"))
        ItemKey.objects.get_or_create(key=reference.key, item=item)
    else:
        item.save()
    return item


def take_reference(item: Item, reference: Reference) -> None:
    item.kind, item.url, item.external_id = reference.kind, reference.url, reference.external_id
    item.metadata = item.metadata | reference.metadata


@transaction.atomic
def update_item(item: Item, *, expected: str | None = None, **fields: Unpack[ItemFields]) -> Item:
    """Change an item. `expected` is the content as the editor last read it."""
    item.refresh_from_db()
    if item.actor != Actor.AGENT:
        provenance.require_person(_("An agent cannot change an item that a person added."))
    names = {"title": "custom_title", "text": "content", "kind": "kind", "metadata": "metadata"}
    before = {shown: getattr(item, name) for shown, name in names.items()}
    _edit(item, **fields)
    changes = {shown: {"from": old} for shown, old in before.items() if getattr(item, names[shown]) != old}
    if "text" in changes:
        require_unchanged(before["text"], expected, _("text"))
    if changes:
        _save(item, "item_edited", _("Edited the item %(title)s"), changes=changes)
    return item


@transaction.atomic
def refresh_item(item: Item) -> Item:
    if not item.is_fetchable:
        raise Refused(_("A note has no source to fetch it from."))
    if item.source == Source.FILE or item.is_content_pasted:
        provenance.require_person(_("Only a person can fetch a file, or replace a pasted text."))
    return want(item)


@transaction.atomic
def refresh_items_of(task: Task) -> None:
    fetched = task.associations.live().filter(item__source__in=REFRESHABLE, item__is_content_pasted=False)
    for link in fetched.light()[:200]:
        refresh_item(link.item)


@transaction.atomic
def remove_item(item: Item) -> None:
    provenance.require_person(_("Only a person can remove an item."))
    item.refresh_from_db()
    item.removed_at, item.wanted_at = timezone.now(), None
    _save(item, "item_deleted", _("Removed the item %(title)s"))


@transaction.atomic
def restore_item(item: Item) -> Item:
    """Bring back a removed item, with its links."""
    item.refresh_from_db()
    if not item.removed_at or item.same_as_id:
        raise Refused(_("Item %(id)s has not been removed.") % {"id": item.pk})
    item.removed_at = None
    _save(item, "item_restored", _("Restored the item %(title)s"))
    return item


def _edit(
    item: Item,
    title: str | None = None,
    content: str | None = None,
    kind: str = "",
    metadata: JsonObject | None = None,
) -> None:
    if title is not None:
        item.custom_title = " ".join(title.split())
    if item.is_fetchable and (kind not in ("", item.kind) or metadata not in (None, {}, item.metadata)):
        raise Invalid(_("The kind and the metadata of a fetched item are its source’s."))
    if not item.is_fetchable:
        item.kind, item.metadata = kind or item.kind, item.metadata if metadata is None else metadata
    if content is not None and (content := content.replace("\r\n", "\n").strip()) != item.content:
        if not item.is_text_editable:
            raise Refused(_("Its text is its source’s; add a note to say more."))
        item.content, item.is_content_pasted = content, item.is_fetchable and bool(content)
        item.fetch_error, item.wanted_at = "", None
        if not item.is_fetchable:
            item.source_title = Truncator(content.partition("\n")[0].lstrip("# ")).chars(120)
    if not item.is_fetchable and not item.content:
        raise Invalid(_("Paste a link or a file’s path, or write a note."))


def _save(item: Item, type: str, message: str, **data: object) -> None:
    validate(item)
    item.updated_at = timezone.now()
    item.save()
    index_item(item)
    record(type, message % {"title": item}, item_id=item.pk, **data)
