"""Reads a text file on this machine as an item."""

import json

from django.utils.translation import gettext as _

from items.errors import FetchFailed
from items.models import Item
from items.net.http import MAX_BYTES
from items.references import readable_file
from items.sources.base import Fetched, Progress


def fetch(item: Item, progress: Progress) -> Fetched:
    path = readable_file(item.metadata["path"])
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise FetchFailed(_("%(path)s cannot be read: %(cause)s.") % {"path": path, "cause": error.strerror}) from None
    if len(data) > MAX_BYTES:
        raise FetchFailed(_("%(path)s has over 10 MB, which is the limit.") % {"path": path})
    return Fetched(path.name, text_in(data, path.name), metadata={"is_plain": path.suffix.lower() != ".md"})


def text_in(data: bytes, name: str) -> str:
    try:
        text = data.decode(json.detect_encoding(data))
    except UnicodeDecodeError:
        text = "\0"
    if "\0" in text:
        raise FetchFailed(_("%(name)s is not Unicode text; save it as UTF-8, or paste what matters.") % {"name": name})
    if not text.strip():
        raise FetchFailed(_("%(name)s is empty.") % {"name": name})
    return text
