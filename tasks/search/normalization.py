"""Brings texts and queries into one plain form, so that case, accents and punctuation do not matter.

The index holds every three characters in a row, which finds any part of an identifier. Words are set between
spaces, and each CJK character counts as a word, so that shorter terms have three characters too.
"""

import re
import unicodedata
from functools import lru_cache

MAX_TERMS = 20
MAX_TERM_LENGTH = 200
WINDOW = 400
ACCENTS = re.compile("[\u0300-\u036f]")
# These letters have no decomposition.
LETTERS = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "ð": "d", "ı": "i", "æ": "ae", "œ": "oe", "þ": "th"})
STANDS_ALONE = "\u2600-\u27bf\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\U0001f000-\U0001faff\U00020000-\U0003ffff"
# Scripts from Hebrew to Myanmar write vowels as marks, which \w does not count as letters.
WORD = re.compile(f"[{STANDS_ALONE}]|(?:(?![{STANDS_ALONE}])[^\\W_]|[\u0900-\u0963\u0966-\u109f])+")


def fold(text: str) -> str:
    """Return a text as the index stores it: plain words, each between spaces."""
    return f" {' '.join(WORD.findall(plain(text)))} "


def plain(text: str) -> str:
    """Return the text without case and accents."""
    if text.isascii():
        return text.lower()
    bare = ACCENTS.sub("", unicodedata.normalize("NFKD", text).casefold())
    return unicodedata.normalize("NFC", bare).translate(LETTERS)


def terms_of(query: str) -> list[str]:
    """Return what a folded text must hold to match. Two letters match the start of a word, and one a whole word."""
    typed = [quoted or word for quoted, word in re.findall(r'["“]([^"“”]+)["”]|(\S+)', query)]
    terms = filter(None, (fold(each[:MAX_TERM_LENGTH]).strip() for each in typed[:MAX_TERMS]))
    return [term if len(term) > 2 else f" {term}" if len(term) == 2 else f" {term} " for term in terms]


def snippet(text: str, terms: list[str], length: int = 160) -> list[tuple[str, bool]]:
    """Return the text around its first match in pieces, each with whether it is a match."""
    starts = range(0, len(text), WINDOW)
    start = next((at for at in starts if any(map(fold(text[at : at + 2 * WINDOW]).__contains__, terms))), 0)
    window = unicodedata.normalize("NFC", " ".join(text[start : start + 3 * WINDOW].split()))
    marked = _matching_places(window, terms)
    begin = max(min(marked, default=0) - length // 4, 0)
    pieces: list[tuple[str, bool]] = [("…", False)] if start or begin else []
    for place, character in enumerate(window[begin : begin + length], begin):
        if pieces and pieces[-1][1] == (place in marked):
            pieces[-1] = (pieces[-1][0] + character, place in marked)
        else:
            pieces.append((character, place in marked))
    return [*pieces, ("…", False)] if begin + length < len(window) else pieces


def _matching_places(text: str, terms: list[str]) -> set[int]:
    sources = [place for place, character in enumerate(text) for _letter in _plain_character(character)]
    bare = "".join(map(_plain_character, text))
    places: set[int] = set()
    for term in terms:
        word_start = f"(?<![^\\W_{STANDS_ALONE}])" if term[0] == " " and term.isascii() else ""
        for found in re.finditer(word_start + r"[\W_]*".join(map(re.escape, term.split())), bare):
            places.update(sources[found.start() : found.end()])
    return places


_plain_character = lru_cache(4096)(plain)
