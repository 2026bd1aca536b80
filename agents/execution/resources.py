"""Turns a run's mentions into the resources of its ACP prompt."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from agents.context.brief import mentioned_item, mentioned_task
from agents.runs.attachments import MAX_INLINE_TEXT
from agents.runs.models import Run
from items.models import Item
from tasks.lib.errors import Invalid
from tasks.lib.json_types import JsonObject
from tasks.lib.plain_files import read_plain
from tasks.models import Task

# Of all files together. The others are links, which the agent reads as it needs them.
MAX_EMBEDDED = 3 * MAX_INLINE_TEXT
MAX_ROW_TEXT = 30_000


def resource_blocks(run: Run, takes_embedded: bool) -> list[JsonObject]:
    """Return a block for each mention, as it is now. What has gone since the prompt was written is left out."""
    return [*_files(run, takes_embedded), *_rows(run, takes_embedded)]


def _files(run: Run, takes_embedded: bool) -> Iterator[JsonObject]:
    room = MAX_EMBEDDED if takes_embedded else 0
    for path in _targets(run, "file"):
        with suppress(Invalid):
            content = read_plain(run.session.cwd, path, limit := min(room, MAX_INLINE_TEXT))
            uri, text = Path(run.session.cwd, path).as_uri(), content.decode(errors="replace")
            if content and len(content) <= limit and "\0" not in text and text.encode() == content:
                room -= len(content)
                yield _embedded(uri, text)
            else:
                yield {"type": "resource_link", "uri": uri, "name": path}


def _rows(run: Run, takes_embedded: bool) -> Iterator[JsonObject]:
    items, tasks = Item.objects.filter(pk__in=_targets(run, "item")), Task.objects.filter(pk__in=_targets(run, "task"))
    length = min(MAX_ROW_TEXT, MAX_EMBEDDED // max(len(run.mentions), 1))
    texts = {f"agentic://item/{each.pk}": mentioned_item(each, length) for each in items}
    texts |= {f"agentic://task/{each.pk}": mentioned_task(each, length) for each in tasks}
    for uri, text in texts.items():
        # No agent could follow a link to these.
        yield _embedded(uri, text) if takes_embedded else {"type": "text", "text": f"\n\n{text}"}


def _targets(run: Run, kind: str) -> list[str]:
    return [each["target"] for each in run.mentions if each["kind"] == kind]


def _embedded(uri: str, text: str) -> JsonObject:
    return {"type": "resource", "resource": {"uri": uri, "mimeType": "text/plain", "text": text}}
