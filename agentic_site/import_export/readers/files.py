"""Reads text, JSON and YAML front matter for the readers, within limits."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import yaml
from django.utils.translation import gettext as _

from agentic_site.import_export.drafts import Record
from tasks.lib.errors import Invalid
from tasks.lib.json_types import Json

MAX_NESTING = 50
FRONT_MATTER = re.compile(r"\s*---[ \t]*\n(.*?\n)---[ \t]*(?:\n|\Z)(.*)", re.DOTALL)


@contextmanager
def at(where: str) -> Iterator[None]:
    """Put `where` before the message of any Invalid that the block raises."""
    try:
        yield
    except Invalid as error:
        raise Invalid(f"{where}: {error}") from None


def read_text(path: Path) -> str:
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        text = "\0"
    except OSError as error:
        raise Invalid(_("%(path)s cannot be read: %(cause)s.") % {"path": path, "cause": error.strerror}) from None
    if "\0" in text:
        raise Invalid(_("%(name)s is not UTF-8 text; save it as that, and unpack an archive.") % {"name": path.name})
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
