"""Makes a task's title from its first prompt."""

import re

from tasks.lib.markdown_source import split_at_fences

MAX_LENGTH = 72
# A full stop after a single letter, as in “e.g.”, is taken to end no sentence.
SENTENCE_END = re.compile(r"(?<=\w\w)(?<!\bvs)\.(?=\s|$)|(?<=[?!])\s|。")
# A heading's or a list's mark, and the `@` before a file's name.
MARKS = re.compile(r"^(?:#+|[-*>])\s+|(?<!\S)@(?=\S+\.\w)")


def title_for(prompt: str) -> str:
    """Return the first sentence outside the prompt's code, cut at a word if it is long."""
    prose = "\n".join(text for text, is_code in split_at_fences(prompt) if not is_code).strip() or prompt.strip()
    line = " ".join(MARKS.sub("", prose[:1000].partition("\n")[0]).split())
    sentence = SENTENCE_END.split(line)[0].rstrip(".:") or line
    if len(sentence) <= MAX_LENGTH:
        return sentence
    words = sentence[:MAX_LENGTH].rpartition(" ")[0]
    return (words if len(words) > MAX_LENGTH // 2 else sentence[: MAX_LENGTH - 1]).rstrip(",;:") + "…"
