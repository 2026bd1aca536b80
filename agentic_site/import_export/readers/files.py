"""Reads text, JSON and YAML front matter for the readers, within limits."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import yaml
from django.utils.translation import gettext as _

from agentic_site.import_export.choices import ENCODINGS, Doubt
from agentic_site.import_export.drafts import Reading, Record
from tasks.lib.errors import Invalid
from tasks.lib.json_types import Json

MAX_NESTING = 50
# The code pages that can be told apart. A short text may fit several, and then the first is the likeliest.
GUESSED = ["cp1252", "utf_16", "cp932", "gb18030", "cp949", "cp1251"]
FRONT_MATTER = re.compile(r"\s*---[ \t]*\n(.*?\n)---[ \t]*(?:\n|\Z)(.*)", re.DOTALL)


@contextmanager
def at(where: str) -> Iterator[None]:
    """Put `where` before the message of any Invalid that the block raises."""
    try:
        yield
    except Invalid as error:
        error.args = (f"{where}: {error}",)
        raise


def read_text(reading: Reading, path: Path) -> str:
    """Return a file's text. One that is not UTF-8 gets a note with the encoding that it was read in."""
    try:
        content = path.read_bytes()
    except OSError as error:
        raise Invalid(_("%(path)s cannot be read: %(cause)s.") % {"path": path, "cause": error.strerror}) from None
    try:
        text = content.decode("utf-8-sig")
    except UnicodeDecodeError:
        text = _in_other_encoding(reading, content, path.name)
    if "\0" in text:
        raise Invalid(_("%(name)s is not text; save it as CSV or .xlsx, or unpack it.") % {"name": path.name})
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _in_other_encoding(reading: Reading, content: bytes, name: str) -> str:
    from charset_normalizer import from_bytes  # noqa: PLC0415 - few files need it

    if not (encoding := reading.choices.get("encoding", "")):
        matches = from_bytes(content, steps=100, cp_isolation=GUESSED)
        best = min(matches, key=lambda each: (each.chaos, GUESSED[0] not in each.could_be_from_charset), default=None)
        encoding = next(each for each in GUESSED if each in best.could_be_from_charset) if best else ""
    reading.layout["encoding"] = encoding
    try:
        text = content.decode(encoding or "utf-8")
    except UnicodeDecodeError:
        if b"\0" in content:
            return "\0"
        question = _("The encoding of %(name)s is not clear; name it, as with --encoding cp1250, or save it as UTF-8.")
        raise Doubt("encoding", question % {"name": name}) from None
    if encoding != "utf_16" and "encoding" not in reading.choices:
        reading.note(name, _("It is not UTF-8, and was read as %(encoding)s.") % {"encoding": ENCODINGS[encoding]})
    return text


def json_values(text: str, name: str) -> list[tuple[str, Json]]:
    """Parse one JSON document, or one a line. Return each with its place, for messages."""
    decoder, found, place, line, counted = json.JSONDecoder(), [], 0, 1, 0
    while start := re.compile(r"[^\s,]").search(text, place):
        line, counted = line + text.count("\n", counted, start.start()), start.start()
        try:
            value, place = decoder.raw_decode(text, start.start())
        except RecursionError:
            raise Invalid(f"{line_of(name, line)}: {too_deep()}") from None
        except ValueError as error:
            cause = _("It is not valid JSON (%(cause)s).") % {"cause": getattr(error, "msg", error)}
            raise Invalid(f"{line_of(name, getattr(error, 'lineno', line))}: {cause}") from None
        found.append((line_of(name, line), value))
    return found


def line_of(name: str, number: int) -> str:
    return _("%(name)s, line %(number)s") % {"name": name, "number": number}


def too_deep() -> str:
    return _("It is nested more than 50 levels deep.")


def require_shallow(value: object) -> None:
    level = [value]
    for _depth in range(MAX_NESTING + 1):
        nested = [each.values() if isinstance(each, dict) else each for each in level if isinstance(each, dict | list)]
        if not (level := [inner for each in nested for inner in each]):
            return
    raise Invalid(too_deep())


def front_matter(text: str, typed: bool = False) -> tuple[Record, str]:
    """Split a file into YAML fields and body. Unless `typed`, values stay text, such as the id 2.10 or “no”."""
    if not (found := FRONT_MATTER.match(text)):
        raise Invalid(_("It does not begin with fields between two lines of “---”."))
    name = "SafeLoader" if typed else "BaseLoader"
    loader, depth = getattr(yaml, f"C{name}", getattr(yaml, name)), 0
    try:
        for event in yaml.parse(found[1], loader):
            depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
            if depth > MAX_NESTING + 2:
                raise Invalid(too_deep())
            if isinstance(event, yaml.AliasEvent):
                raise Invalid(_("It uses a YAML alias; write the value out."))
        fields = yaml.load(found[1], loader)
    except (yaml.YAMLError, ValueError) as error:
        raise Invalid(_("Its fields are not valid YAML: %(cause)s") % {"cause": " ".join(str(error).split())}) from None
    if not isinstance(fields, dict):
        raise Invalid(_("Its fields are not “name: value” lines."))
    return Record({str(name): value for name, value in fields.items()}), found[2]
