"""Turns the cells that name other rows into links. They name them by id, by address or by title."""

import re
import unicodedata
from bisect import bisect_left

from django.utils.translation import gettext as _

from agentic_site.import_export.choices import Meaning
from agentic_site.import_export.drafts import Draft, Reading, texts_of

# Notion follows each title with the address of its page.
NOTION_PAGE = re.compile(r" \((?:https://(?:www\.|app\.)?notion\.\S+?|\S+?\.(?:md|html|csv))\)(?:, |$)")

# Microsoft Project follows a predecessor's id with the kind of link and a lag, as in “3FS+2 days”.
LAG = re.compile(r"(?<=\d)(?:FS|SS|FF|SF)(?:[+-][^,;]*)?$")


def plain_id(text: str) -> str:
    """Return an id in plain digits, without its # or the .0 that a spreadsheet may have added."""
    number = re.fullmatch(r"#?(\d+)(\.0)?", text)
    return unicodedata.normalize("NFKC", number[1]) if number else text.removeprefix("#")


class Links:
    KINDS = (Meaning.PARENT, Meaning.SUBTASKS, Meaning.WAITS_ON, Meaning.BLOCKS)

    def __init__(self, reading: Reading) -> None:
        self._reading = reading
        self._drafts: list[Draft] = []
        self._written: dict[int, dict[Meaning, str]] = {}
        # Places in `_drafts`.
        self._by_id: dict[str, int] = {}
        self._by_title: dict[str, list[int]] = {}

    def add(self, draft: Draft, other_ids: list[str], written: dict[Meaning, str]) -> None:
        place = len(self._drafts)
        self._drafts.append(draft)
        for name in filter(None, [draft.key, *other_ids]):
            self._by_id.setdefault(name.casefold(), place)
        self._by_title.setdefault(draft.title.casefold(), []).append(place)
        if any(written.values()):
            self._written[place] = written

    def resolve(self) -> None:
        """Link the drafts. A parent or blocker that no row has stays as written, for an earlier import may have it."""
        for place, written in self._written.items():
            draft = self._drafts[place]
            if parent := NOTION_PAGE.sub("", written[Meaning.PARENT]):
                draft.parent = found.key if (found := self._find(parent, place)) else parent
            for name in self._names(written[Meaning.WAITS_ON]):
                draft.waits_on[found.key if (found := self._find(name, place)) else name] = ""
        for place, written in self._written.items():
            draft = self._drafts[place]
            for other in self._others(written, Meaning.BLOCKS, place):
                other.waits_on.setdefault(draft.key, "")
            for other in self._others(written, Meaning.SUBTASKS, place):
                other.parent = other.parent or draft.key

    def _others(self, written: dict[Meaning, str], kind: Meaning, place: int) -> list[Draft]:
        found = {name: self._find(name, place, is_below=True) for name in self._names(written[kind])}
        if missing := [name for name, draft in found.items() if not draft]:
            self._drafts[place].metadata[f"unlinked_{kind.value}"] = missing[:100]
            cause = _("It names %(names)s under “%(kind)s”, and no row has that.")
            self._reading.note(self._drafts[place].where, cause % {"names": ", ".join(missing), "kind": kind.label})
        return list(filter(None, found.values()))

    def _find(self, name: str, place: int, is_below: bool = False) -> Draft | None:
        """Return the row that is named. Of several with that title it is the nearest above, or else below."""
        if (known := self._by_id.get(plain_id(name).casefold(), self._by_id.get(LAG.sub("", name)))) is not None:
            return self._drafts[known]
        if not (places := self._by_title.get(" ".join(name.split()).casefold())):
            return None
        nearest = bisect_left(places, place + 1) if is_below else bisect_left(places, place) - 1
        found = self._drafts[places[min(max(nearest, 0), len(places) - 1)]]
        if len(places) > 1:
            cause = _("Several rows are titled “%(title)s”; linked it to %(where)s.")
            self._reading.note(self._drafts[place].where, cause % {"title": name, "where": found.where})
        return found

    def _names(self, text: str) -> list[str]:
        """Split a cell into names. A title may hold a comma."""
        if NOTION_PAGE.search(text):
            return texts_of(NOTION_PAGE.split(text))
        if not text or text.casefold() in self._by_title:
            return texts_of([text])
        parts = texts_of(text)
        is_spaced = len(parts) == 1 and all(plain_id(word).casefold() in self._by_id for word in text.split())
        return text.split() if is_spaced else parts
