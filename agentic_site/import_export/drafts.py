"""Drafts, which are tasks as a reader found them, and helpers that read other trackers' words and dates."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime

from django.utils import timezone
from django.utils.translation import gettext as _

from tasks.lib.errors import Invalid
from tasks.lib.json_types import JsonObject
from tasks.parsing.dates import parse_deadline

MAX_TASKS = 200_000
MAX_NOTES = 200


def _by_word(meanings: dict[str, str]) -> dict[str, str]:
    return {word: meaning for meaning, words in meanings.items() for word in (folded(meaning), *words.split())}


def folded(text: str) -> str:
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", text).casefold())


STATUSES = _by_word(
    {
        "open": "todo new pending ready backlog notstarted unstarted triage planned reopened pinned no false",
        "in_progress": "doing started active work wip hooked",
        "in_review": "review human testing qa codereview",
        "blocked": "deferred waiting onhold hold paused draft someday",
        "done": "closed complete completed finished resolved fixed yes true x",
        "cancelled": "canceled cancel deleted archived wontdo wontfix duplicate rejected",
    }
)
PRIORITIES = _by_word(
    {
        "urgent": "critical highest blocker 0 p0",
        "high": "h top major 1 p1",
        "medium": "m med normal second none nopriority 2 p2",
        "low": "l later lowest minor trivial 3 p3 4 p4",
    }
)
NUMERIC_DAY = re.compile(r"(\d\d?)([/.-])(\d\d?)\2(\d{4}|\d\d)\b(.*)")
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
    _namesakes: Counter[str] = field(default_factory=Counter)

    def add(self, draft: Draft) -> None:
        if len(self.drafts) == MAX_TASKS:
            raise Invalid(_("It has more than 200,000 tasks; import it in parts."))
        if not draft.key:
            self._namesakes[draft.title] += 1
            draft.key = f"~{draft.title}/{self._namesakes[draft.title]}"
        self.drafts.append(draft)

    def note(self, where: str, text: str) -> None:
        if len(self.notes) < MAX_NOTES:
            self.notes.append(f"{where}: {text}"[:1000])
        else:
            self.notes_left_out += 1

    @property
    def all_notes(self) -> list[str]:
        more = [_("And %(count)s more.") % {"count": self.notes_left_out}] if self.notes_left_out else []
        return [*self.notes, *more]


class Calendar:
    """Reads one source's times. Whether 01/02/2027 has its day first is settled by the other dates, or asked."""

    def __init__(self, drafts: Iterable[Draft], order: str = "") -> None:
        written = (text for each in drafts for text in (each.deadline, each.created, each.updated, each.started))
        days = [found for text in written if (found := NUMERIC_DAY.match(text))]
        shown = {"dmy" for day in days if int(day[1]) > 12 or day[2] == "."}
        shown |= {"mdy" for day in days if int(day[3]) > 12}
        self.order = order or (shown.pop() if len(shown) == 1 else "")
        self._known: dict[str, datetime] = {}

    def read(self, text: str) -> datetime | None:
        if text and text not in self._known:
            self._known[text] = self._parse(text)
        return self._known.get(text)

    def _parse(self, text: str) -> datetime:
        if re.match(r"(19[7-9]|2\d\d)\d-?\d\d-?\d\d[T ]\d\d:?\d\d", text):
            try:  # A hundred times as fast, for what programs write.
                time = datetime.fromisoformat(text)
                return (time if time.tzinfo else timezone.make_aware(time)).astimezone(UTC)
            except ValueError:
                pass
        found = NUMERIC_DAY.match(text)
        if found and self.order and (len(found[4]) == 4 or found[2] != "-"):
            day, month = (found[1], found[3]) if self.order == "dmy" else (found[3], found[1])
            try:
                return parse_deadline(f"{found[4].rjust(3, '0').rjust(4, '2')}-{month:0>2}-{day:0>2}{found[5]}")
            except Invalid:
                raise Invalid(
                    _("“%(text)s” is no date in the order %(order)s.") % {"text": text, "order": self.order}
                ) from None
        if found and not self.order and int(found[1]) != int(found[3]) and max(int(found[1]), int(found[3])) <= 12:
            raise Invalid(
                _("“%(text)s” may have its day or its month first; say which, as with --dates dmy or --dates mdy.")
                % {"text": text}
            )
        return parse_deadline(text)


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
