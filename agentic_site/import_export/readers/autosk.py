import re
from pathlib import Path

from django.utils.translation import gettext as _

from agentic_site.import_export.drafts import Draft, Reading, Record, checks_in, records_in
from agentic_site.import_export.readers.files import json_values, line_of, read_text
from tasks.lib.errors import Invalid

# autosk has no field for criteria, so people list them in the description.
CRITERIA = re.compile(r"(?im)^#+\s?acceptance\scriteria:?\s+((?:[-*]\s\[[\sx]\]\s.*\n?)+)")


def read_files(reading: Reading, files: list[Path]) -> None:
    present = set(files)
    for path in [each for each in files if each.name == "task.json"]:
        where = f"{path.parent.name}/{path.name}"
        with reading.one_record(where):
            values = [value for _where, value in json_values(read_text(reading, path), path.name)]
            comments = _comments(reading, beside) if (beside := path.with_name("comments.jsonl")) in present else []
            for task in records_in(values, path.name):
                read_task(reading, task, where).comments = comments


def read_task(reading: Reading, task: Record, where: str) -> Draft:
    description = task.text("description")
    draft = Draft(
        task.text("id"),
        where,
        task.text("title"),
        CRITERIA.sub("", description).strip(),
        status=task.text("status"),
        waits_on=dict.fromkeys(task.texts("blocked_by"), ""),
        checks=checks_in("\n".join(CRITERIA.findall(description))),
        created=task.text("created_at"),
        updated=task.text("updated_at"),
        metadata=task.rest(),
    )
    reading.add(draft)
    return draft


def _comments(reading: Reading, path: Path) -> list[dict[str, str]]:
    comments = []
    for number, line in enumerate(read_text(reading, path).split("\n"), 1):
        try:
            for each in records_in([value for _where, value in json_values(line, "")], ""):
                comments.append(
                    {"text": each.text("text"), "author": each.text("author"), "created": each.text("created_at")}
                )
        except Invalid:  # autosk skips it too.
            reading.note(line_of(f"{path.parent.name}/{path.name}", number), _("Left out a line that is no comment."))
    return comments
