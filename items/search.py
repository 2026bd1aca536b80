"""Adds items to the search index."""

from django.urls import reverse
from django.utils.translation import gettext_lazy as _

from items.models import Item
from items.models.item import HANDOFF
from tasks.models import SearchDocument
from tasks.search import index

ITEM = index.Kind("item", _("Items"), icon="paperclip", url_of=lambda found: reverse("item", args=[found.object_id]))
MAX_INDEXED = 300_000


def index_item(item: Item) -> None:
    if item.removed_at:
        index.drop(ITEM, [item.pk])
        return
    parts = [item.content, item.transcript[len(item.content) - MAX_INDEXED :], item.external_id or item.url]
    if item.kind == HANDOFF:  # Its words are found in their session, which only some may search.
        parts = []
    index.put(
        [SearchDocument(kind=ITEM.name, object_id=item.pk, title=item.title, body="\n".join(filter(None, parts)))]
    )
