"""Reads a task from one line, such as `Fix login #bug !high due:fri`."""

import re
from datetime import datetime
from typing import TypedDict

from tasks.models import Priority
from tasks.parsing.dates import TIME, parse_deadline

# A mark is a whole word. `#123` is an issue number, and what is in backticks or follows a backslash is text.
MARKS = re.compile(
    rf"""`[^`]*`
    | (?<!\S) (?:
        \\ (?P<escaped> [\#!]|due: )
        | (?: \# (?P<tag> (?![\d\W]+(?!\S)) \w (?:[\w./-]*\w)? )
            | ! (?P<priority> {"|".join(Priority.values)} )
            | due: (?: ["“'] (?P<quoted> [^"”']+ ) ["”'] | (?P<due> \S+ (?: \s {TIME.replace(" ", "[ ]")} )? ) )
        ) ,? (?!\S)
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
    fields: Capture = {}

    def take(mark: re.Match[str]) -> str:
        if mark["tag"]:
            fields.setdefault("tags", []).append(mark["tag"])
        elif mark["priority"]:
            fields["priority"] = mark["priority"].lower()
        elif due := mark["quoted"] or mark["due"]:
            fields["deadline"] = parse_deadline(due)
        else:
            return mark["escaped"] or mark[0]
        return ""

    return {"title": " ".join(MARKS.sub(take, line[:5000]).split()), **fields}
