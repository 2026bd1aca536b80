"""Finds the question with which an agent ended its turn, where it asked in words and opened no gate."""

import re

from tasks.lib.text import clip

LOOKED_AT, KEPT = 4000, 300
CODE = re.compile(r"(?ms)^ *(`{3,}|~{3,}).*?(^ *\1|\Z)")
# The choices that follow a question.
CHOICE = re.compile(r"\s*([-*+•]|\(?(\d{1,2}|[A-Za-z])[.)])\s|\s{2,}\S|\s*\**Option\b")
SENTENCE_END = re.compile(r"(?<=[.!?])\s+(?=[^\sa-z])|(?<=[。？！])")
ASKS = re.compile(
    r"[?？؟][*_\"”’')）」]*$|\b(let me know|tell me) (which|whether|what|how|where)\b"
    r"|\bplease (confirm|choose|pick|clarify|specify|provide|tell me)\b",
    re.IGNORECASE,
)


def closing_question(said: str) -> str:
    """Return the last question in the last paragraph, or in the list that ends it, or "" if there is none."""
    lines = CODE.sub("", said)[-LOOKED_AT:].strip().splitlines()
    ending, has_text = list[str](), False
    for line in reversed(lines):
        if has_text and not line.strip():
            break
        ending.append(line)
        has_text = has_text or bool(line.strip() and not CHOICE.match(line))
    sentences = (each.strip() for line in ending for each in reversed(SENTENCE_END.split(line)))
    return clip(next((each for each in sentences if ASKS.search(each)), "").strip("*_#- "), KEPT)
