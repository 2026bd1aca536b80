"""Extracts findings from sources, each with the quotation that supports it."""

import math
import re
from bisect import bisect_right
from collections import Counter
from dataclasses import dataclass
from itertools import accumulate
from typing import TypedDict

from tasks.lib.json_types import Json
from tasks.search.normalization import fold

MAX_FINDINGS = 12
PER_SOURCE = 3
SHORTEST, LONGEST = 40, 500
SHORTEST_QUOTE = 20
SENTENCE_END = re.compile(r"(?<=[.!?])\s+(?=[^a-z])|(?<=[。！？])")
NUMBER = re.compile(r"(?:(?<!\w)-)?\d+(?:[.,]\d+)*")
# What stands under such a heading says the opposite of what its source means.
DISOWNING = re.compile(r"\b(myths?|misconceptions?|fallac(y|ies)|falsehoods?|anti-?patterns?)\b", re.I)
NO_STATEMENT = re.compile(r"[?？]\W*$|\b(subscribe|sign up) (to|for) (our|the)\b|\b(our|weekly) newsletter\b", re.I)
FILLERS = re.compile("an?|and|are|a[st]|b[ey]|can|do|does|for|from|how|i[nst]?|o[fnr]|the|to|use|vs|wh(at|en|y)|with")


class Material(TypedDict):
    """A source that was read. Its number is its place in the list, from 1."""

    title: str
    url: str
    # Plain text, a paragraph or a piece of code each.
    blocks: list[str]
    # The source was named in the request, so it is cited even if it has none of the topic's words.
    is_named: bool


@dataclass
class Finding:
    # Blank where the quotation speaks for itself.
    text: str
    # Each a source's number, and its very words.
    quotes: list[tuple[int, str]]


def material(title: str, url: str, text: str, is_plain: bool, is_named: bool = False) -> Material:
    from tasks.lib.markdown import plain_blocks  # noqa: PLC0415 - only a worker that reads sources needs the parser

    blocks = re.split(r"\n\s*\n", text) if is_plain else plain_blocks(text, DISOWNING)
    return Material(
        title=title or url,
        url=url,
        blocks=[" ".join(each.split()) for each in blocks if each.strip()],
        is_named=is_named,
    )


def extract_findings(topic: str, sources: list[Material]) -> list[Finding]:
    """Return the passages that have most of the topic's words, with rare words counting more."""
    passages = [(number, text) for number, source in enumerate(sources, 1) for text in _passages(source)]
    terms = _terms(topic)
    matches = [terms & _terms(text) for _number, text in passages]
    spread = Counter(term for found in matches for term in found)
    scores = [sum(1 + math.log(len(passages) / spread[term]) / 4 for term in found) for found in matches]
    enough = min(2, math.ceil(len(terms) / 2)) or 1
    chosen: list[tuple[int, str]] = []
    for place in sorted(range(len(passages)), key=lambda place: -scores[place]):
        number, text = passages[place]
        taken = sum(each == number for each, _text in chosen)
        is_relevant = len(matches[place]) >= enough and taken < PER_SOURCE and len(chosen) < MAX_FINDINGS
        if (is_relevant or (sources[number - 1]["is_named"] and not taken)) and not _repeats(text, chosen):
            chosen.append((number, text))
    return [Finding("", [each]) for each in chosen]


def excerpt(topic: str, source: Material, length: int) -> str:
    """Return as much of a source as fits, in its own order, preferring the parts that are most about the topic."""
    terms, blocks, kept = _terms(topic), source["blocks"], {}
    for place in sorted(range(len(blocks)), key=lambda place: -len(terms & _terms(blocks[place]))):
        if length > 0:
            kept[place] = blocks[place][:length]
            length -= len(kept[place])
    return "\n\n".join(kept[place] for place in sorted(kept))


def supported(claims: list[Json], sources: list[Material]) -> list[Finding]:
    """Keep an agent's findings whose quotations are in the cited sources, and contain the finding's numbers."""
    texts, findings = [_Sentences(each) for each in sources], []
    for claim in [each for each in claims[: 2 * MAX_FINDINGS] if isinstance(each, dict)]:
        text, cited = claim.get("text"), claim.get("citations")
        quotes = [quote for each in (cited[:5] if isinstance(cited, list) else []) if (quote := _quote(each, texts))]
        if not isinstance(text, str) or not quotes:
            continue
        text, quoted = " ".join(re.sub(r"\s*\[\d+\]", "", text).split())[:2000], " ".join(each for _n, each in quotes)
        if _terms(text) & _terms(quoted) and _numbers(text) <= _numbers(quoted):
            findings.append(Finding(text, quotes))
    return findings


class _Sentences:
    def __init__(self, source: Material) -> None:
        self.all = [each for block in source["blocks"] for each in SENTENCE_END.split(block) if fold(each).strip()]
        folded = [fold(each)[:-1] for each in self.all]
        self.text, self.ends = "".join(folded) + " ", list(accumulate(map(len, folded)))

    def around(self, words: str) -> str:
        """Return the whole sentences that hold the words, so that no “not” and no sign can be left out."""
        if len(wanted := fold(words)) <= SHORTEST_QUOTE or (start := self.text.find(wanted)) < 0:
            return ""
        first, last = (bisect_right(self.ends, place) for place in (start, start + len(wanted) - 2))
        return " ".join(self.all[first : last + 1])


def _quote(citation: Json, texts: list[_Sentences]) -> tuple[int, str] | None:
    if not isinstance(citation, dict) or not isinstance(words := citation.get("quote"), str):
        return None
    number = int(source) if (source := str(citation.get("source"))[:5]).isdecimal() else 0
    found = texts[number - 1].around(words) if 0 < number <= len(texts) else ""
    return (number, found) if 0 < len(found) <= 4000 else None


def _numbers(text: str) -> set[str]:
    return set(NUMBER.findall(text.replace("−", "-")))


def _passages(source: Material) -> list[str]:
    found = []
    for block in source["blocks"]:
        sentences = [block] if len(block) <= LONGEST // 2 else SENTENCE_END.split(block)
        statements = [each for each in sentences if not NO_STATEMENT.search(each)]
        found += [each for each in statements if len(each.encode()) >= SHORTEST and len(each) <= LONGEST]
    return found or [block[:LONGEST] for block in source["blocks"][:1] if source["is_named"]]


def _terms(text: str) -> set[str]:
    """Return a text's telling words, cut short so that most endings do not matter."""
    return {word.removesuffix("s")[:6] for word in fold(text).split() if not FILLERS.fullmatch(word)} - {""}


def _repeats(text: str, chosen: list[tuple[int, str]]) -> bool:
    words = _terms(text)
    return any(len(words & (other := _terms(each))) >= 0.8 * len(words | other) for _number, each in chosen)
