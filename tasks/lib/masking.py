"""Replaces known secrets in text, also in text that arrives in pieces. It loads no Django."""

import json
import re
from collections.abc import Iterable
from urllib.parse import quote

from tasks.lib.secrets import passwords_in, secrets_in

MASK = "[secret]"
# A shorter secret, such as “postgres”, is also an ordinary word, unless it has a digit or a sign among its letters.
SHORTEST_SECRET = 12
SHORTEST_MIXED = 7
MIXED = re.compile(r"(?=.*[A-Za-z])(?=.*[^A-Za-z_./ -])", re.DOTALL)
# A line break, real or as JSON writes it.
LINE_BREAK = re.compile(r"[\r\n]+|\\n")
SPACE = re.compile(r"\s")
KEY_LINE = re.compile(r"[\w+/=-]+")
# So much of a secret's start gives nothing away.
HARMLESS_START = 3
# Only so many of a secret's characters decide what is held back. An agent sees what is, and could else guess them all.
COMPARED = 4


def is_distinctive(secret: str) -> bool:
    """Return whether a secret can be masked wherever it stands, without masking ordinary words."""
    return len(secret) >= SHORTEST_SECRET or (len(secret) >= SHORTEST_MIXED and bool(MIXED.match(secret)))


class Mask:
    """Masks `secrets` and the secrets among `variables`.

    A variable's secret that is an ordinary word is masked only after its name, or as the password of a URL.
    """

    def __init__(self, secrets: Iterable[str] = (), variables: Iterable[tuple[str, str]] = ()) -> None:
        known, shown_as = set(secrets), dict[str, str]()
        for name, value in variables:
            known |= (own := secrets_in([(name, value)]))
            for word in [each for each in own if not is_distinctive(each)]:
                frames = [(":", "@")] if word in passwords_in(value) else []
                frames += [(f"{name}={mark}", mark) for mark in ("", '"', "'")] if word == value.strip() else []
                shown_as |= {f"{before}{word}{after}": f"{before}{MASK}{after}" for before, after in frames}
        shown_as |= {form: MASK for each in known if is_distinctive(each) for form in _forms_of(each)}
        self._shown_as = dict(sorted(shown_as.items(), key=lambda each: (-len(each[0]), each)))
        # The forms of secrets, by their first character. A key of several lines is awaited line by line.
        self._awaited: dict[str, list[str]] = {}
        for form in [each for each in self._shown_as if not (SPACE.search(each) and _key_lines(each) - {each})]:
            self._awaited.setdefault(form[0], []).append(form)

    def text(self, text: str) -> str:
        for form, masked in self._shown_as.items():
            if form in text:
                text = text.replace(form, masked)
        return text

    def content(self, content: bytes) -> bytes:
        return self.text(content.decode(errors="surrogateescape")).encode(errors="surrogateescape")

    def ending(self, tail: str) -> str:
        """Mask the tail that a text was cut off with, which may be much of a secret."""
        tail = self.text(tail)
        starts = (form[:SHORTEST_SECRET] for forms in self._awaited.values() for form in forms if self._is_long(form))
        places = [tail.index(each) for each in starts if each in tail] if len(tail) >= SHORTEST_SECRET else []
        return tail[: min(places)] + MASK if places else tail

    def safe_length(self, text: str) -> int:
        """Return how much of `text` can be masked now. The rest may be the start of a secret."""
        cut = len(text)
        for initial, forms in self._awaited.items():
            place = text.find(initial, max(len(text) - len(forms[0]) + 1, 0), cut)
            while place != -1:
                tail = text[place:]
                if any(_may_start(form, tail) for form in forms):
                    cut = place
                place = text.find(initial, place + 1, cut)
        # The end of a whole secret may look like the start of another.
        for form in self._shown_as if 0 < cut < len(text) else ():
            if (start := text.find(form, max(cut - len(form) + 1, 0), cut + len(form) - 1)) != -1:
                cut = start + len(form)
        return cut

    def _is_long(self, form: str) -> bool:
        return len(form) > SHORTEST_SECRET and self._shown_as[form] == MASK


class MaskedPieces:
    """Masks a text piece by piece. It holds back only a tail that may be the start of a secret."""

    def __init__(self, mask: Mask) -> None:
        self._mask, self._held = mask, ""
        # The start of what is held, if that has been given out already.
        self._given = ""

    def add(self, piece: str) -> str:
        text = self._held + piece
        cut = self._mask.safe_length(text)
        ready, self._held = self._mask.text(text[:cut]), text[cut:]
        if cut < len(self._given):
            self._given = self._given[cut:]
            return ""
        ready, self._given = ready.removeprefix(self._given), ""
        return ready

    def harmless_tail(self) -> str:
        """Return the held-back text if it is at most three letters. A secret that goes on from it is still masked."""
        if len(self._held) > HARMLESS_START:
            return ""
        tail, self._given = self._held.removeprefix(self._given), self._held
        return tail

    def end(self) -> str:
        tail = self._mask.ending(self._held).removeprefix(self._given)
        self._held = self._given = ""
        return tail


def _may_start(form: str, tail: str) -> bool:
    if len(tail) >= len(form) or not form.startswith(tail[:COMPARED]):
        return False
    return all(space in form for space in SPACE.findall(tail))


def _forms_of(secret: str) -> set[str]:
    """Return the forms in which programs print a secret."""
    return {secret, json.dumps(secret)[1:-1], quote(secret, safe="", errors="replace"), *_key_lines(secret)}


def _key_lines(secret: str) -> set[str]:
    lines = {each.strip() for each in LINE_BREAK.split(secret)}
    return {each for each in lines if len(each) >= SHORTEST_SECRET and KEY_LINE.fullmatch(each)}
