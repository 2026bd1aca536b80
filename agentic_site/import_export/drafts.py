"""Drafts, which are tasks as a reader found them, and helpers that read their fields."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field

from django.utils.translation import gettext as _

from agentic_site.import_export.choices import Choices, Fatal, Layout
from tasks.lib.errors import Invalid
from tasks.lib.json_types import JsonObject

MAX_TASKS = 200_000
MAX_NOTES = 200
BULLET = re.compile(r"\s*(?:(?:[-*+•]|\d+[.)])\s+)?(?:\[([\sxX]?)\]\s+)?(.*)")


@dataclass(slots=True)
class Draft:
    """A task as its source has it. Times are still text, and other tasks are named by their keys."""

    # The task's id in its source. A key that we made up begins with ~.
    key: str
    # The file, line or row, for messages.
    where: str
    title: str
    description: str = ""
    status: str = ""
    priority: str = ""
    parent: str = ""
    # The keys of its blockers, each with the reason.
    waits_on: dict[str, str] = field(default_factory=dict)
    tags: list[str] = field(default_factory=list)
    people: list[str] = field(default_factory=list)
    requesters: list[str] = field(default_factory=list)
    # Each has `text`, and any of `kind`, `met`, `evidence`, `command` and `actor`.
    checks: list[JsonObject] = field(default_factory=list)
    # Each has `text`, and any of `author`, `created` and `actor`.
    comments: list[JsonObject] = field(default_factory=list)
    deadline: str = ""
    created: str = ""
    updated: str = ""
    started: str = ""
    held: bool = False
    summary: str = ""
    next_steps: list[JsonObject] = field(default_factory=list)
    metadata: JsonObject = field(default_factory=dict)


@dataclass
class Reading:
    tracker: str = ""
    drafts: list[Draft] = field(default_factory=list)
    # Only our own JSON export has tables.
    tables: dict[str, list[JsonObject]] | None = None
    notes: list[str] = field(default_factory=list)
    notes_left_out: int = 0
    choices: Choices = field(default_factory=Choices)
    layout: Layout = field(default_factory=Layout)
    # How many records could not be read, and why the first could not.
    left_out: int = 0
    first_fault: str = ""
    _namesakes: Counter[str] = field(default_factory=Counter)

    def add(self, draft: Draft) -> None:
        if len(self.drafts) == MAX_TASKS:
            raise Fatal(_("It has more than 200,000 tasks; import it in parts."))
        if not draft.key:
            self._namesakes[draft.title] += 1
            draft.key = f"~{draft.title}/{self._namesakes[draft.title]}"
        self.drafts.append(draft)

    def note(self, where: str, text: str) -> None:
        if len(self.notes) < MAX_NOTES:
            self.notes.append(f"{where}: {text}"[:1000])
        else:
            self.notes_left_out += 1

    @contextmanager
    def one_record(self, where: str) -> Iterator[None]:
        """Leave out the record that the block cannot read, with a note, so that it does not stop the others."""
        try:
            yield
        except Fatal as error:
            error.args = (f"{where}: {error}",)
            raise
        except Invalid as error:
            self.left_out, self.first_fault = self.left_out + 1, self.first_fault or f"{where}: {error}"
            self.note(where, _("Left out. %(cause)s") % {"cause": error})

    @property
    def all_notes(self) -> list[str]:
        more = [_("And %(count)s more.") % {"count": self.notes_left_out}] if self.notes_left_out else []
        return [*self.notes, *more]


def text_of(value: object) -> str:
    if isinstance(value, dict | list):
        raise Invalid(_("It has a list or an object where a text belongs."))
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return "" if value is None else str(value).replace("\r\n", "\n").strip()


def texts_of(value: object) -> list[str]:
    """Return the texts in a list, or in one text with commas or semicolons."""
    parts = value if isinstance(value, list) else re.split(r"[,;\n]", text_of(value))
    return [text for each in parts if (text := text_of(each))]


def checks_in(text: object, kind: str = "criterion") -> list[JsonObject]:
    """Read one check from each line, with or without a bullet and a box."""
    lines = filter(None, map(BULLET.match, text_of(text).splitlines()))
    return [{"text": line[2], "kind": kind, "met": line[1] in ("x", "X")} for line in lines if line[2].strip()]


def escaped(text: str) -> str:
    """Return the text on one line, with Markdown's signs escaped."""
    return re.sub(r"([\\`*_\[\]<>#&~|])", r"\\\1", " ".join(text.split()))


def with_sections(description: str, sections: Mapping[str, str]) -> str:
    more = [f"## {heading}\n\n{text}" for heading, value in sections.items() if (text := text_of(value))]
    return "\n\n".join(filter(None, [text_of(description), *more]))


class Record(JsonObject):
    """A task in a tracker's own terms. Reading a field removes it, and what is left becomes metadata."""

    def text(self, *names: str) -> str:
        return next(filter(None, [text_of(self.pop(name, None)) for name in names]), "")

    def texts(self, *names: str) -> list[str]:
        return [text for name in names for text in texts_of(self.pop(name, None))]

    def people(self, *names: str) -> list[str]:
        """Return the people in a list. A single text is one name, such as “Smith, John”, unless it lists handles."""
        values = [self.pop(name, None) for name in names]
        return [
            text for each in values for text in texts_of(each if isinstance(each, list) or "@" in str(each) else [each])
        ]

    def records(self, name: str) -> list["Record"]:
        return records_in(self.pop(name, None) or [], name)

    def rest(self, *derived: str) -> JsonObject:
        own = self.pop("metadata") if isinstance(self.get("metadata"), dict) else {}
        rest = {name: value for name, value in self.items() if name not in derived and value not in ("", None, [], {})}
        return own | {f"{name}_" if name in own else name: value for name, value in rest.items()}


def records_in(value: object, name: str) -> list[Record]:
    if not isinstance(value, list) or not all(isinstance(each, dict) for each in value):
        raise Invalid(_("“%(name)s” must be a list of objects.") % {"name": name})
    return [Record(each) for each in value]
