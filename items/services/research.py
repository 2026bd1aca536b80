"""Services that ask for research or a library's documentation. Each is an item, whose fetch does the work."""

from collections.abc import Mapping, Sequence

from django.db import transaction
from django.utils.translation import gettext as _

from items.models import Item, Source
from items.refresh.queue import want
from items.search import index_item
from items.services.items import find_item
from items.services.links import associate
from tasks.lib.errors import Invalid, Refused
from tasks.models import Task
from tasks.services.timeline import record

MAX_QUESTION = 450  # DuckDuckGo and Context7 take 500.
MAX_PAGES = 10
MAX_ITEMS = 20


def start_research(
    topic: str, task: Task | None = None, item_ids: Sequence[int] = (), limit: int = 5, harness_id: str = ""
) -> Item:
    """Ask for research that reads up to `limit` web pages. The agents app acts on `harness_id`."""
    if not 0 <= limit <= MAX_PAGES or len(item_ids) > MAX_ITEMS:
        raise Invalid(_("Research reads up to 10 web pages and 20 earlier items."))
    earlier = list(dict.fromkeys(map(find_item, item_ids)))
    if empty := next((each for each in earlier if not each.text), None):
        raise Refused(_("Item %(id)s has no text yet; fetch it first.") % {"id": empty.pk})
    topic = _question(topic, _("Give a topic of at most 450 characters."))
    request = {"topic": topic, "item_ids": [each.pk for each in earlier], "limit": limit, "harness_id": harness_id}
    return _start(Source.RESEARCH, topic, request, task)


def start_docs(library: str, task: Task | None = None, query: str = "", limit: int = 20) -> Item:
    library = _question(library, _("Name a library, such as django or next-auth@5."))
    if len(query) > MAX_QUESTION or not 1 <= limit <= 100:
        raise Invalid(_("Give a question of at most 450 characters, and a limit from 1 to 100."))
    return _start(Source.DOCS, library, {"library": library, "query": " ".join(query.split()), "limit": limit}, task)


def _question(typed: str, rule: str) -> str:
    if not 0 < len(text := " ".join(typed.split())) <= MAX_QUESTION:
        raise Invalid(rule)
    return text


@transaction.atomic
def _start(source: str, title: str, request: Mapping[str, object], task: Task | None) -> Item:
    item = Item.objects.create(source=source, kind="report", source_title=title[:300], request=request)
    index_item(item)
    record("item_created", _("Asked for %(title)s") % {"title": item}, item_id=item.pk)
    if task:
        associate(task, item)
    return want(item)
