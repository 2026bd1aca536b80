"""Renders lines of code as HTML, with their syntax and the words that changed."""

import re
from difflib import SequenceMatcher
from functools import lru_cache
from html import escape
from itertools import accumulate, pairwise

from django.utils.safestring import SafeString, mark_safe
from django.utils.translation import gettext as _
from pygments.lexer import Lexer
from pygments.lexers import find_lexer_class_for_filename
from pygments.token import STANDARD_TYPES, _TokenType

MAX_LINE = 2000
MAX_COMPARED = 400
MAX_LEXED = 150_000
WORD = re.compile(r"\w+|\s+|.")
# These could make code read differently from how it runs.
INVISIBLE = re.compile("[\x00-\x08\x0b-\x1f\x7f\u200b-\u200f\u202a-\u202e\u2028\u2029\u2060-\u2069\ufeff]")
# Each a CSS class and its text.
Tokens = list[tuple[str, str]]
Span = tuple[int, int]


def tokenise(name: str, lines: list[str]) -> list[Tokens]:
    text, lexer = "\n".join(lines) + "\n", _lexer(name.rpartition("/")[2])
    if not lexer or len(text) > MAX_LEXED or any(len(line) > MAX_LINE for line in lines):
        return [[("", line)] for line in lines]
    found: list[Tokens] = [[]]
    for _place, type, value in lexer.get_tokens_unprocessed(text):
        first, *others = value.split("\n")
        css = _css(type)
        found[-1].append((css, first))
        found += [[(css, each)] for each in others]
    # What is shown must be the code, even if a lexer drops or repeats something.
    found += [[]] * len(lines)
    return [
        each if "".join(value for _css, value in each) == line else [("", line)]
        for each, line in zip(found, lines, strict=False)
    ]


def changed_words(old: str, new: str) -> tuple[list[Span], list[Span]]:
    """Find the spans that differ in two lines. Lines with little in common get none, as all would be marked."""
    if max(len(old), len(new)) > MAX_COMPARED:
        return [], []
    sides = [WORD.findall(old), WORD.findall(new)]
    starts = [[0, *accumulate(map(len, side))] for side in sides]
    opcodes = SequenceMatcher(None, sides[0], sides[1], autojunk=False).get_opcodes()
    edits = [each[1:] for each in opcodes if each[0] != "equal"]
    gone = [(starts[0][each[0]], starts[0][each[1]]) for each in edits]
    come = [(starts[1][each[2]], starts[1][each[3]]) for each in edits]
    kept = len(old.strip()) - sum(end - start for start, end in gone)
    return (gone, come) if kept >= 0.3 * min(len(old.strip()), len(new.strip())) else ([], [])


def as_html(tokens: Tokens, spans: list[Span]) -> SafeString:
    pieces, place = [], 0
    for css, text in tokens:
        end = min(place + len(text), MAX_LINE)
        cuts = sorted({place, max(place, end), *(each for span in spans for each in span if place < each < end)})
        for start, stop in pairwise(cuts):
            html = INVISIBLE.sub(_visible, escape(text[start - place : stop - place]))
            html = f'<span class="{css}">{html}</span>' if css else html
            pieces.append(f"<mark>{html}</mark>" if any(low <= start < high for low, high in spans) else html)
        place += len(text)
    if place > MAX_LINE:
        pieces.append(
            f'<span class="control">{escape(_("%(count)s more characters") % {"count": place - MAX_LINE})}</span>'
        )
    return mark_safe("".join(pieces))


def _visible(found: re.Match[str]) -> str:
    return f'<span class="control">{"CR" if found[0] == chr(13) else f"U+{ord(found[0]):04X}"}</span>'


@lru_cache(1024)
def _css(type: _TokenType) -> str:
    short = next(STANDARD_TYPES[each] for each in reversed(type.split()) if each in STANDARD_TYPES)
    return f"tok-{short}" if short not in ("", "w", "n", "p", "o", "err") else ""


def _lexer(name: str) -> Lexer | None:
    return _lexer_for(f"x.{name.rpartition('.')[2]}" if "." in name[1:] else name)


@lru_cache(256)
def _lexer_for(name: str) -> Lexer | None:
    found = find_lexer_class_for_filename(name)
    return found() if found else None
