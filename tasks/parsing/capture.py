"""Reads a task from one line, such as `Fix login #bug !high due:fri`."""

import re
from datetime import datetime
from typing import TypedDict

from tasks.models import Priority
from tasks.parsing.dates import TIME, parse_deadline

# Many scripts write vowels and tones as combining signs, which \w leaves out.
SIGNS = r"\u0300-\u036f\u0483-\u0489\u0591-\u05c7\u064b-\u065f\u0900-\u0963\u0966-\u0e4e\u0eb1-\u0ecd\u1780-\u17d3"
# A mark is a whole word. `#123` is an issue number, and what is in backticks or follows a backslash is text.
MARKS = re.compile(
    rf"""`[^`]*`
    | (?<!\S) (?:
        \\ (?P<escaped> [\#＃!！]|due[:：] )
        | (?: [\#＃] (?P<tag> (?![\d\W]+(?!\S)) \.? \w (?:[\w{SIGNS}./+\#&・-]*[\w{SIGNS}+\#])? )
            | [!！] (?P<priority> {"|".join(Priority.values)} )
            | due[:：] (?: ["“'] (?P<quoted> [^"”']+ ) ["”'] | (?P<due> \S+ (?: \s {TIME.replace(" ", "[ ]")} )? ) )
        ) [,，、]? (?!\S)
    )""",
    re.VERBOSE | re.IGNORECASE,
)


class Capture(TypedDict, total=False):
    title: str
    tags: list[str]
    priority: str
    deadline: datetime


def read_line(line: str) -> Capture:
    """Return the `title`, and whichever of `tags`, `priority` and `deadline` the line names."""
    fields, due = split_marks(line)
    if due:
        fields["deadline"] = parse_deadline(due)
    return fields


def split_marks(line: str) -> tuple[Capture, str]:
    """Return what `read_line` does, but with the deadline apart and as it was written."""
    fields: Capture = {}
    dues = [""]

    def take(mark: re.Match[str]) -> str:
        if mark["tag"]:
            fields.setdefault("tags", []).append(mark["tag"])
        elif mark["priority"]:
            fields["priority"] = mark["priority"].lower()
        elif due := mark["quoted"] or mark["due"]:
            dues.append(due)
        else:
            return mark["escaped"] or mark[0]
        return ""

    return {"title": " ".join(MARKS.sub(take, line[:5000]).split()), **fields}, dues[-1]
