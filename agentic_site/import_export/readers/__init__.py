"""Picks the reader for a source. Each reader turns one format's files into drafts, and touches no database."""

import re
from pathlib import Path

from django.utils.translation import gettext as _

from agentic_site.import_export.drafts import Reading, Record, records_in
from agentic_site.import_export.readers import (
    autosk,
    backlog,
    beads,
    checklist,
    octie,
    own,
    taskmaster,
    taskwarrior,
)
from agentic_site.import_export.readers.files import FRONT_MATTER, at, json_values, read_text
from agentic_site.import_export.readers.sheets.reader import read_csv, read_workbook
from agentic_site.import_export.sources import WORKBOOKS, Source
from tasks.lib.errors import Invalid
from tasks.lib.json_types import Json

OF_FOLDERS = {
    "Backlog.md": backlog.read_files,
    "autosk": autosk.read_files,
    "Taskwarrior": taskwarrior.read_store,
    "Agentic": own.read_files,
}
# For a list of tasks: the tracker, keys that only its tasks have together, and its reader of one task.
OF_RECORDS = (
    ("Taskwarrior", {"uuid", "description"}, taskwarrior.read_task),
    ("autosk", {"id", "title", "blocked_by"}, autosk.read_task),
    ("beads", {"id", "title", "created_at"}, beads.read_issue),
    ("beads", {"id", "title", "issue_type"}, beads.read_issue),
)


def read(reading: Reading, source: Source) -> None:
    reading.tracker = source.tracker
    if source.tracker in OF_FOLDERS:
        OF_FOLDERS[source.tracker](reading, source.files)
    else:
        _read_file(reading, source.files[0])
    if not reading.drafts and reading.tables is None:
        raise Invalid(reading.first_fault or _("%(name)s holds no tasks.") % {"name": source.files[0].name})


def _read_file(reading: Reading, path: Path) -> None:
    suffix = path.suffix.lower()
    if suffix in (".data", ".sqlite3"):
        reading.tracker = "Taskwarrior"
        return taskwarrior.read_store(reading, [path])
    if suffix in WORKBOOKS:
        return read_workbook(reading, path)
    if suffix in (".xls", ".ods", ".numbers"):
        raise Invalid(_("Agentic cannot read %(name)s; save it as .xlsx or CSV.") % {"name": path.name})
    text = read_text(reading, path)
    head = found[1] if (found := FRONT_MATTER.match(text[:1_000_000])) else ""
    if suffix in (".json", ".jsonl", ".ndjson") or re.match(r"\s*(\{|\[\s*\{)", text):
        _read_json(reading, json_values(text, path.name), path.name)
    elif suffix in (".csv", ".tsv"):
        read_csv(reading, text, path.name)
    elif re.search(r"(?m)^agentic:", head):
        own.read_files(reading, [path])
    elif re.search(r"(?m)^id:", head) and re.search(r"(?m)^status:", head):
        backlog.read_files(reading, [path])
    elif octie.FACTS.search(text.replace("\xa0", " ")):
        octie.read_markdown(reading, text, path.name)
    elif suffix in (".md", ".markdown") or text.startswith(checklist.FOR_READING) or checklist.ANY_BOX.search(text):
        checklist.read(reading, text, path.name)
    else:
        read_csv(reading, text, path.name)
    return None


def _read_json(reading: Reading, values: list[tuple[str, Json]], name: str) -> None:
    whole = values[0][1] if len(values) == 1 else None
    if isinstance(whole, dict):
        if whole.get("format") == "agentic":
            return own.read_json(reading, whole, name)
        if whole.get("kind") == "task-list":
            return backlog.read_list(reading, whole, name)
        if isinstance(nodes := whole.get("nodes", whole.get("tasks")), dict) and "tasks" not in nodes:
            return octie.read_json(reading, whole, name)
        if tags := taskmaster.tags_in(whole):
            return taskmaster.read(reading, tags, name)
    if isinstance(whole, list):
        place = _("%(name)s, task %(number)s")
        values = [(place % {"name": name, "number": number}, each) for number, each in enumerate(whole, 1)]
    with at(name):
        records: list[Record] = records_in([value for _where, value in values], name)
    for tracker, keys, read_one in OF_RECORDS:
        if any(keys <= each.keys() for each in records):
            reading.tracker = tracker
            for (where, _value), record in zip(values, records, strict=True):
                with reading.one_record(where):
                    read_one(reading, record, where)
            return None
    if records:
        raise Invalid(
            _("%(name)s is JSON, but of no tracker that Agentic knows; export a CSV instead.") % {"name": name}
        )
    return None
