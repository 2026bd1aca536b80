"""Reads CSV, as spreadsheets and other trackers save it."""

import csv
import io
import json
import re
from collections import Counter
from itertools import islice

from django.utils.translation import gettext as _

from agentic_site.import_export.drafts import Draft, Reading, checks_in, folded, texts_of
from agentic_site.import_export.readers.files import at
from tasks.lib.errors import Invalid
from tasks.lib.json_types import JsonObject

ROWS_ABOVE_HEADER = 30
# The earlier name wins where a sheet has two. Columns that repeat one name are read together.
COLUMNS = {
    "title": "title summary taskname task name subject todo",
    "key": "id issueid taskid key issuekey number",
    "description": "description details body notes",
    "status": "status state done completed",
    "priority": "priority prio",
    "deadline": "deadline due duedate dueat dueon",
    "tags": "tags labels tag label",
    "people": "people assignee assignees assignedto owner",
    "requesters": "requesters requester reporter",
    "parent": "parent parentid parenttask parentissue",
    "waits_on": "waitson dependson dependencies blockedby predecessors",
    "checks": "checks criteria acceptancecriteria",
    "comments": "comments comment",
    "created": "created createdat createddate",
    "updated": "updated updatedat updateddate lastmodified",
    "metadata": "metadata",
}
# The apostrophe that keeps a spreadsheet from taking a text for a formula.
FORMULA = r"'*\s*[=+\-@＝＋－＠]|'*[\t\r]"
GUARD = re.compile(f"^'(?={FORMULA})")
COMMENT_RULE = "\n\n-----\n\n"


def read(reading: Reading, text: str, name: str) -> None:
    reading.tracker = "CSV"
    csv.field_size_limit(len(text) + 131_072)
    delimiter, header_row, header = _find_header(text, name)
    places = _places(header)
    rows = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=True)
    number = 0
    try:
        for number, row in enumerate(rows, 1):
            cells = [GUARD.sub("", cell.strip()) for cell in row]
            if number <= header_row or not any(cells) or cells == header:
                continue
            with at(where := _row_of(name, number)):
                draft = _draft(cells, header, places, where)
            reading.add(draft)
    except csv.Error:
        raise Invalid(
            _("%(where)s: A quotation mark is not closed, or not doubled.") % {"where": _row_of(name, number + 1)}
        ) from None
    _resolve_names(reading.drafts)


def _row_of(name: str, number: int) -> str:
    return _("%(name)s, row %(number)s") % {"name": name, "number": number}


def _find_header(text: str, name: str) -> tuple[str, int, list[str]]:
    """Return the delimiter, number and cells of the first row that names a title, preferring one of several cells."""
    found = []
    for delimiter in ",;\t|":
        rows = csv.reader(io.StringIO(text[:100_000]), delimiter=delimiter, skipinitialspace=True)
        for number, row in enumerate(islice(rows, ROWS_ABOVE_HEADER), 1):
            if "title" in (places := _places(row)):
                header = [cell.strip() for cell in row]
                found.append(((sum(map(bool, header)) < 2, number, -len(places)), delimiter, number, header))
    if not found:
        raise Invalid(
            _("%(name)s has no header row with a column named Title, Summary, Task or Name.") % {"name": name}
        )
    return min(found, key=lambda each: each[0])[1:]


def _places(header: list[str]) -> dict[str, list[int]]:
    names, places = [folded(cell) for cell in header], {}
    for field, spellings in COLUMNS.items():
        if spelling := next((each for each in spellings.split() if each in names), None):
            places[field] = [place for place, each in enumerate(names) if each == spelling]
    return places


def _draft(cells: list[str], header: list[str], places: dict[str, list[int]], where: str) -> Draft:
    if any(cells[len(header) :]):
        raise Invalid(_("It has more cells than the header; put a text with a separator in quotation marks."))
    filled = {place: cell for place, cell in enumerate(cells) if cell}

    def cell(field: str, between: str = "\n") -> str:
        return between.join(filled.pop(place) for place in places.get(field, []) if place in filled)

    draft = Draft(
        _id(cell("key")),
        where,
        " ".join(cell("title").split()),
        cell("description"),
        status=cell("status"),
        priority=cell("priority"),
        parent=cell("parent"),
        waits_on={written: ""} if (written := cell("waits_on")) else {},
        tags=texts_of(cell("tags")),
        people=texts_of(cell("people")),
        requesters=texts_of(cell("requesters")),
        checks=checks_in(cell("checks")),
        comments=[{"text": text} for text in cell("comments", COMMENT_RULE).split(COMMENT_RULE)],
        deadline=cell("deadline"),
        created=cell("created"),
        updated=cell("updated"),
        metadata=_metadata(cell("metadata")),
    )
    for place, text in filled.items():
        label = header[place][:90] or f"column {place + 1}"
        draft.metadata[f"{label} {place + 1}" if label in draft.metadata else label] = text
    return draft


def _metadata(text: str) -> JsonObject:
    try:
        found = json.loads(text or "{}")
    except (ValueError, RecursionError):
        found = None
    return found if isinstance(found, dict) else {"metadata": text}


def _id(text: str) -> str:
    """Return an id without its #, or the .0 that a spreadsheet may have added."""
    return re.sub(r"^(\d+)\.0$", r"\1", text.removeprefix("#"))


def _resolve_names(drafts: list[Draft]) -> None:
    """Turn the cells that name other rows into keys. They name them by id or by title, which may hold a comma."""
    titles = Counter(each.title.casefold() for each in drafts)
    keys = {each.title.casefold(): each.key for each in drafts if titles[each.title.casefold()] == 1}
    keys |= {each.key.casefold(): each.key for each in drafts}

    def named(text: str) -> list[str]:
        if key := keys.get(_id(text).casefold()):
            return [key]
        parts = texts_of(text)
        if len(parts) == 1 and all(_id(word).casefold() in keys for word in text.split()):
            parts = text.split()
        return [keys.get(_id(part).casefold(), part) for part in parts]

    for draft in drafts:
        draft.parent = keys.get(_id(draft.parent).casefold(), draft.parent) if draft.parent else ""
        draft.waits_on = {key: "" for text in draft.waits_on for key in named(text)}
