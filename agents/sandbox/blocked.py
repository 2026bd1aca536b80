"""Finds, in what a command printed, the hidden paths and withheld variables that it may have failed on."""

import os
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from agents.sandbox import machine
from agents.sandbox.allowances import READ, VARIABLE, WRITE, Allowance
from agents.sandbox.view import Mode, View, real

READ_ONLY = re.compile("(?i)read-only file system|EROFS|operation not permitted|EPERM")
TROUBLE = re.compile(
    rf"{READ_ONLY.pattern}|no such file|not found|cannot|can't|could not|unable to|does not exist|ENOENT|EACCES|denied"
    "|not set|unset|unbound|undefined|missing|required|KeyError"
)
REFUSED_LOGIN = re.compile(r"\bE?40[13]\b")
LONGEST_LINE, MOST_LINES, MOST_FOUND = 600, 50, 3
# A path may hold spaces and quotes, so each of these is tried as its start and its end.
START, END = re.compile(r"(?:(?<=://)|(?<![\w./~-]))/(?!/)"), re.compile(r"""[\s:'"`’”),;\]]|\.(?=\s|$)|$""")


def needs_in(output: str, view: View, withheld: list[str], env: dict[str, str], has_failed: bool) -> list[Allowance]:
    """After a failure any mention of a variable counts. Otherwise only one in a line about an error does."""
    lines = [line[:LONGEST_LINE] for line in islice(filter(TROUBLE.search, reversed(output.splitlines())), MOST_LINES)]
    words = set(re.findall(r"\w+", output if has_failed else "\n".join(lines)))
    names = [name for name in withheld if name in words]
    if has_failed and REFUSED_LOGIN.search(output):
        names += [
            name for name in withheld if re.search("(?i)npm|yarn|pip|uv_|poetry|cargo|index|registry|goproxy", name)
        ]
    paths = (found for line in lines for found in _paths_in(line, view, env))
    return list(dict.fromkeys([*paths, *(Allowance(VARIABLE, name) for name in names)]))[:MOST_FOUND]


def _paths_in(line: str, view: View, env: dict[str, str]) -> Iterator[Allowance]:
    ends = [each.start() for each in END.finditer(line)]
    for start in islice((each.start() for each in START.finditer(line)), 4):
        texts = [line[start:end] for end in reversed(ends) if end > start + 1]
        text = next(filter(os.path.exists, texts), "")
        if text and view.hides(path := real(text)) and machine.can_be_shown(path, env):
            yield Allowance(READ, str(path))
        elif READ_ONLY.search(line) and (folder := _folder_to_write(text, texts)):
            is_closed = view.mode_at(folder) == Mode.READ and ".git" not in folder.parts
            yield from [Allowance(WRITE, str(folder))] * (is_closed and machine.can_be_shown(folder, env))


def _folder_to_write(existing: str, texts: list[str]) -> Path | None:
    """The file itself, or the folder that a new one was to be made in."""
    folders = (os.path.dirname(each) for each in texts if os.path.isdir(os.path.dirname(each)))
    found = max(existing, max(folders, key=len, default=""), key=len)
    return real(found) if len(Path(found).parts) > 2 else None
