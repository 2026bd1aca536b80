"""Reads a Markdown checklist: each box is a task, and an indented one a subtask."""

import hashlib
import re
import textwrap
from collections import Counter

from django.utils.translation import gettext as _

from agentic_site.import_export.drafts import Draft, Reading
from agentic_site.import_export.readers.files import at, line_of
from agentic_site.import_export.words import status_of_section
from tasks.lib.errors import Invalid
from tasks.parsing.capture import Capture, split_marks
from tasks.services.fields import MAX_DEPTH

BOX = r"[ \t]*(?:(?:[-*+•]|\d+[.)])[ \t]*)?\[([ xX/~-]?)\](?![(\[:])[ \t]*(\S.*)"
ANY_BOX = re.compile(f"(?m)^{BOX}")
FOR_READING = "<!-- Exported from Agentic, for reading. -->"
# `split_marks` reads no further.
LONGEST_LINE = 5000
MARKS = {"x": "done", "/": "in_progress", "-": "cancelled", "~": "cancelled"}


def read(reading: Reading, text: str, name: str) -> None:
    reading.tracker = "Markdown"
    if FOR_READING in text[:1000]:  # Its boxes are checks, not tasks.
        raise Invalid(
            _("%(name)s was exported for reading; import the JSON, the CSV or the tasks’ files.") % {"name": name}
        )
    above: list[tuple[int, Draft]] = []
    seen: Counter[str] = Counter()
    texts: dict[str, list[str]] = {}
    heading, is_code, unread = "", False, []
    for number, line in enumerate(re.sub(r"(?s)<!--.*?(?:-->|\Z)", _blank_lines, text).split("\n"), 1):
        line = line.replace("\xa0", " ").expandtabs(4).rstrip()
        indent = len(line) - len(line.lstrip())
        is_code ^= line.lstrip().startswith(("```", "~~~"))
        while line and above and above[-1][0] >= indent:
            above.pop()
        if not is_code and (box := ANY_BOX.match(line)):
            with at(where := line_of(name, number)):
                if len(above) > MAX_DEPTH:
                    raise Invalid(_("Subtasks go at most 20 levels deep."))
                draft = _draft(box[1].lower(), box[2], heading, where)
            draft.parent = above[-1][1].key if above else ""
            # With no id, a task is known by its title under its parent's, wherever it moves to.
            seen[path := f"{draft.parent}/{draft.title}"] += 1
            draft.key = "~" + hashlib.sha256(f"{path}/{seen[path]}".encode()).hexdigest()[:16]
            above.append((indent, draft))
            reading.add(draft)
        elif above:
            texts.setdefault(above[-1][1].key, []).append(line)
        elif not is_code and (found := re.match(r"#+ +(.*)", line)):
            heading = found[1]
        elif line:
            unread.append(number)
    for draft in reading.drafts:
        draft.description = textwrap.dedent("\n".join(texts.get(draft.key, []))).strip()
    if not reading.drafts:
        raise Invalid(_("%(name)s has no line like “- [ ] A task”.") % {"name": name})
    if unread:
        numbers = ", ".join(map(str, unread[:20])) + ("…" if unread[20:] else "")
        reading.note(name, _("Left out the lines that belong to no box: %(numbers)s.") % {"numbers": numbers})


def _blank_lines(comment: re.Match[str]) -> str:
    return "\n" * comment[0].count("\n")


def _draft(mark: str, line: str, heading: str, where: str) -> Draft:
    marks, due = split_marks(line) if len(line) <= LONGEST_LINE else (Capture(title=line), "")
    under = status_of_section(heading)
    return Draft(
        "",
        where,
        " ".join(marks["title"].split()),
        # Under “Done”, an empty box is still open.
        status=MARKS.get(mark) or (under if under in ("in_progress", "in_review", "blocked") else ""),
        priority=marks.get("priority", ""),
        tags=marks.get("tags", []),
        deadline=due,
        metadata={"section": heading} if heading and not under else {},
    )
