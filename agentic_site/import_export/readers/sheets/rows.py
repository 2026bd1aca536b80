"""Turns a sheet's rows into drafts, with each tool's way of saying done, section and subtask."""

import csv
import json
import re

from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from agentic_site.import_export.choices import Meaning
from agentic_site.import_export.drafts import Draft, Reading, checks_in, texts_of
from agentic_site.import_export.readers.sheets.columns import OWN, tool_of
from agentic_site.import_export.readers.sheets.links import Links, plain_id
from agentic_site.import_export.words import NO, NOBODY, STATUSES, YES, folded, meaning_of, status_of_section
from tasks.lib.errors import Invalid
from tasks.lib.json_types import JsonObject

COMMENT_RULE = "\n\n-----\n\n"
# It begins with a digit, or with a month or a weekday; “not done by 3/4” is none.
A_DATE = re.compile(
    r"(?i)(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\W+)?"
    r"(?:\d+[-/.] ?\d+[-/.] ?\d|\d+/\d|\d+\.?[- /][^\W\d]{3}|\d{5}\b|\d+ ?[年月년월]"
    r"|(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?[ -]\d)"
)
CLOCK = re.compile(r"(?i)\d\d?:\d\d(?: ?[ap]m)?")
PART_DONE = re.compile(r"\d\d?([.,]\d+)? ?%")
# Excel rounds a long id to 1.20461E+15, which then names many rows.
ROUNDED_ID = re.compile(r"\d[.,]\d+E\+\d+")
NAMING = (Meaning.PEOPLE, Meaning.PERSON, Meaning.REQUESTERS, Meaning.REQUESTER, Meaning.TAGS, *Links.KINDS)
# Columns that have another name for their row, by which other rows may link to it.
OTHER_IDS = ("issuekey", "key", "url", "cardurl")
TODOIST_PRIORITIES = {"1": "urgent", "2": "high", "3": "medium", "4": ""}
TODOIST_LABEL = re.compile(r"(?<!\S)@(\S+)")
TRELLO_COLOUR = re.compile(r"\s*\((?:green|yellow|orange|red|purple|blue|sky|lime|pink|black|null)(?:_\w+)?\)$")
JIRA_COMMENT = re.compile(r"(?s)(\d[^;]{5,30});([^;]*);(.*)")


class RowReader:
    """Reads a sheet's rows in order, since a row's section and parent may be the rows above it."""

    def __init__(self, reading: Reading, header: list[str], meanings: list[Meaning]) -> None:
        self.reading, self.header, self.tool, self.links = reading, header, tool_of(header), Links(reading)
        self._named = {folded(name): place for place, name in enumerate(header)}
        self._places: dict[Meaning, list[int]] = {}
        for place, meaning in enumerate(meanings):
            self._places.setdefault(meaning, []).append(place)
        self._section = ""
        self._above: list[tuple[int, Draft]] = []
        # The cells of the present row that nothing has read yet.
        self._unread: dict[int, str] = {}
        self._has_told_of_commas = False
        self._unknown_words: set[str] = set()

    def read(self, cells: list[str], where: str) -> None:
        if any(cells[len(self.header) :]):
            raise Invalid(_("It has more cells than the header; put a text with a separator in quotation marks."))
        self._unread = {place: cell for place, cell in enumerate(cells) if cell}
        other_ids = [self._peek(name) for name in OTHER_IDS]
        title = self._take(Meaning.TITLE)
        if self._is_no_task(title):
            return
        if not title:
            raise Invalid(_("Give the task a title."))
        draft = self._draft(" ".join(title.split()), where)
        self._read_status(draft)
        self._adapt(draft)
        parent = self._parent_by_indent(draft)
        named = {meaning: self._take(meaning) for meaning in Links.KINDS}
        self._take(Meaning.SKIP)
        for place, text in self._unread.items():
            label = self.header[place][:90] or f"column {place + 1}"
            draft.metadata[f"{label} {place + 1}" if label in draft.metadata else label] = text
        draft.parent = parent.key if parent else ""
        self.reading.add(draft)
        self.links.add(draft, other_ids, named)

    def _peek(self, name: str) -> str:
        return self._unread.get(self._named.get(name, -1), "")

    def _cells(self, meaning: Meaning) -> list[str]:
        """Take the cells with a meaning. One that only seems to have it is left for the metadata."""
        places = [place for place in self._places.get(meaning, ()) if place in self._unread]
        if meaning == Meaning.KEY:
            places = [place for place in places if not ROUNDED_ID.fullmatch(self._unread[place])]
        elif meaning in NAMING and not self.tool:
            places = [place for place in places if not NOBODY.fullmatch(self._unread[place])]
        return [self._unread.pop(place) for place in places]

    def _take(self, meaning: Meaning) -> str:
        return "\n".join(self._cells(meaning))

    def _date(self, meaning: Meaning) -> str:
        """Return a date's text. Of two columns the later counts, and of a range as Notion writes it, the end."""
        filled = [place for place in self._places.get(meaning, ()) if place in self._unread]
        return _end_of(self._unread.pop(filled[-1])) if filled else ""

    def _is_no_task(self, title: str) -> bool:
        """Take in a row that is a section, a comment or a setting, and return whether it was one."""
        kind = self._peek("type").lower() if self.tool == "Todoist" else ""
        # Before Asana had a column for them, its sections were rows.
        is_old_section = self.tool == "Asana" and Meaning.SECTION not in self._places and title.endswith(":")
        if kind == "section" or is_old_section:
            self._section, self._above = title.removesuffix(":"), []
        elif kind == "note" and self._above:
            self._above[-1][1].comments.append({"text": title, "author": _without_id(self._peek("author"))})
        elif kind == "note":
            raise Invalid(_("It is a comment on no task."))
        return kind in ("section", "note", "meta") or is_old_section

    def _draft(self, title: str, where: str) -> Draft:
        tags = self._take(Meaning.TAGS)
        return Draft(
            plain_id(self._take(Meaning.KEY)),
            where,
            title,
            self._take(Meaning.DESCRIPTION),
            priority=self._take(Meaning.PRIORITY),
            tags=texts_of(tags.split(",") if self.tool == OWN else tags),
            people=self._names(Meaning.PEOPLE, Meaning.PERSON, where),
            requesters=self._names(Meaning.REQUESTERS, Meaning.REQUESTER, where),
            checks=checks_in(self._take(Meaning.CHECKS)),
            comments=[{"text": text} for text in COMMENT_RULE.join(self._cells(Meaning.COMMENTS)).split(COMMENT_RULE)],
            deadline=self._date(Meaning.DEADLINE),
            created=self._date(Meaning.CREATED),
            updated=self._date(Meaning.UPDATED),
            started=self._date(Meaning.STARTED),
            metadata=_metadata(self._take(Meaning.JSON)),
        )

    def _names(self, several: Meaning, one: Meaning, where: str) -> list[str]:
        listed, single = self._take(several), self._take(one)
        lines = (listed if self.tool == OWN else listed.replace(";", ",")).splitlines()
        names = texts_of([name for line in lines for name in next(csv.reader([line], skipinitialspace=True), [])])
        names += texts_of(re.split(r"[;\n]", single))
        written = listed or single
        if "," in written and "@" not in written and not self.tool and not self._has_told_of_commas:
            self._has_told_of_commas = True
            cause = ngettext(
                "Read “%(text)s” as %(count)s person; if that is wrong, change how its column is read.",
                "Read “%(text)s” as %(count)s people; if that is wrong, change how its column is read.",
                len(names),
            )
            self.reading.note(where, cause % {"text": written, "count": len(names)})
        return names

    def _read_status(self, draft: Draft) -> None:
        written, section = self._take(Meaning.STATUS), self._take(Meaning.SECTION) or self._section
        if section:
            draft.metadata["section"] = section
        if (unblocked := self._take(Meaning.UNBLOCKED)) and folded(written) == "blocked":
            written = unblocked
        known = meaning_of(written, STATUSES)
        # A date alone does not close a task that has a status, which may have been reopened.
        counts_dates = not known or self.tool in ("Asana", "Linear")
        draft.held = self._is_so(Meaning.HELD, False, draft.where)
        is_done = self._is_so(Meaning.DONE, counts_dates, draft.where)
        is_cancelled = self._is_so(Meaning.CANCELLED, counts_dates, draft.where)
        of_section = status_of_section(section)
        # In these tools only a tick closes a task.
        if self.tool in ("Asana", "Todoist") and of_section in ("done", "cancelled"):
            of_section = ""
        implied = "done" if is_done else self._stand_in_status() or of_section
        if is_cancelled and "done" not in (known, implied):
            implied = "cancelled"
        is_overruled = known not in ("done", "cancelled") and (is_done or is_cancelled or not known)
        draft.status = implied if implied and is_overruled else written
        if written and draft.status != written:
            draft.metadata["status"] = written
        if self.tool == "Jira" and STATUSES.get(folded(self._peek("resolution"))) == "cancelled":
            draft.status = "cancelled"

    def _stand_in_status(self) -> str:
        """Return the status that Jira's category gives, or a word such as “in progress” in the column for done."""
        words = [
            self._peek("statuscategory"),
            *(self._unread.get(each, "") for each in self._places.get(Meaning.DONE, ())),
        ]
        begun = "in_progress" if any(map(PART_DONE.fullmatch, words)) else ""
        return next((word for word in words if folded(word) in STATUSES), begun)

    def _is_so(self, meaning: Meaning, counts_dates: bool, where: str) -> bool:
        """Read a yes or a no. A date, or anything else, also stays in the metadata."""
        is_so = False
        for place in self._places.get(meaning, ()):
            cell = self._unread.get(place, "")
            if YES.fullmatch(cell) or NO.fullmatch(cell):
                is_so |= bool(YES.fullmatch(self._unread.pop(place)))
            elif A_DATE.match(cell):
                is_so |= counts_dates
            elif cell and not (folded(cell) in STATUSES or PART_DONE.fullmatch(cell) or cell in self._unknown_words):
                self._unknown_words.add(cell)
                cause = _("“%(text)s” under “%(column)s” is no yes, no or date; it counts as a no, and is in metadata.")
                self.reading.note(where, cause % {"text": cell[:100], "column": self.header[place]})
        return is_so

    def _adapt(self, draft: Draft) -> None:
        """Read what a tool writes in its own way."""
        if self.tool == "Todoist":
            draft.tags += TODOIST_LABEL.findall(draft.title)
            draft.title = " ".join(TODOIST_LABEL.sub("", draft.title).split()).removeprefix("* ") or draft.title
            draft.priority = TODOIST_PRIORITIES.get(plain_id(draft.priority), draft.priority)
            draft.people = list(map(_without_id, draft.people))
            if (kind := self._peek("type")).lower() not in ("", "task"):
                draft.metadata["type"] = kind
        elif self.tool == "Trello":
            draft.tags = [TRELLO_COLOUR.sub("", tag) or tag.strip("()") for tag in draft.tags]
        elif self.tool == "Jira":
            for comment in draft.comments:
                if found := JIRA_COMMENT.fullmatch(comment["text"]):
                    # Jira Cloud names the author by an account's id.
                    author = "" if re.search(r"[0-9a-f-]{24}", found[2]) else found[2]
                    comment.update(created=found[1], author=author, text=found[3])
        elif self.tool == "Asana" and not draft.people:
            draft.people = texts_of(self._peek("assigneeemail"))

    def _parent_by_indent(self, draft: Draft) -> Draft | None:
        written = plain_id(self._take(Meaning.INDENT))
        level = int(written[:9]) if written.isdecimal() else 1
        while self._above and self._above[-1][0] >= level:
            self._above.pop()
        self._above.append((level, draft))
        return self._above[-2][1] if len(self._above) > 1 else None


def _end_of(span: str) -> str:
    """Return the end of Notion's “start → end”, which within one day is only a time. An @ marks a mention."""
    start, _arrow, end = (each.strip("@ ") for each in span.rpartition("→"))
    if (until := CLOCK.match(end)) and CLOCK.search(start):
        return CLOCK.sub(until[0], start, count=1)
    return end


def _without_id(person: str) -> str:
    """Return the name in Todoist's “Pat (14781400)”."""
    return re.sub(r" \(\d+\)$", "", person)


def _metadata(text: str) -> JsonObject:
    try:
        found = json.loads(text or "{}")
    except (ValueError, RecursionError):
        found = None
    return found if isinstance(found, dict) else {"metadata": text}
