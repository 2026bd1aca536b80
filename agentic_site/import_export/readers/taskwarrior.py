"""Reads Taskwarrior's export and its data folder."""

import json
import re
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path

from django.utils import timezone
from django.utils.translation import gettext as _

from agentic_site.import_export.dates import Calendar
from agentic_site.import_export.drafts import Draft, Reading, Record
from agentic_site.import_export.readers.files import line_of, read_text
from tasks.lib.errors import Invalid
from tasks.lib.json_types import Json

PAIR = re.compile(r'(?<![^\s\[])([^\s:\[]+):"((?:[^"\\]|\\.)*)"')
TIMES = ("entry", "modified", "start", "end", "due", "wait", "scheduled", "until")


def read_task(reading: Reading, task: Record, where: str) -> None:
    """Read a task as `task export` writes it."""
    status, started = task.text("status"), task.text("start")
    if status == "recurring":
        reading.note(where, _("Left out the pattern of a recurring task; its occurrences are imported."))
        return
    if status in ("pending", "waiting"):
        wait = Calendar().deadline(str(task.get("wait") or ""))
        status = "waiting" if wait and wait > timezone.now() else "started" if started else "pending"
    draft = Draft(
        task.text("uuid"),
        where,
        task.text("description"),
        status=status,
        priority=task.text("priority"),
        waits_on=dict.fromkeys(task.texts("depends"), ""),
        tags=task.texts("tags", "project"),
        comments=[
            {"text": each.text("description"), "created": each.text("entry")} for each in task.records("annotations")
        ],
        deadline=task.text("due"),
        created=task.text("entry"),
        updated=task.text("modified"),
        started=started,
        metadata=task.rest("id", "urgency"),
    )
    reading.add(draft)


def read_store(reading: Reading, files: list[Path]) -> None:
    """Read the database of version 3 if there is one, and else the text files of version 2, which 3 leaves behind."""
    databases = [each for each in files if each.suffix == ".sqlite3"]
    for path in databases or files:
        for where, stored in _rows(path) if databases else _lines(reading, path):
            with reading.one_record(where):
                read_task(reading, _as_exported(stored), where)


def _rows(path: Path) -> list[tuple[str, dict[str, str]]]:
    try:
        with closing(sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True)) as database:
            rows = database.execute("SELECT uuid, data FROM tasks").fetchall()
        return [(f"{path.name}, {uuid}", {**json.loads(data), "uuid": uuid}) for uuid, data in rows]
    except (sqlite3.Error, ValueError, TypeError):
        raise Invalid(
            _("%(name)s is no database of Taskwarrior; for a backup of Agentic, use “agentic restore”.")
            % {"name": path.name}
        ) from None


def _lines(reading: Reading, path: Path) -> Iterator[tuple[str, dict[str, str]]]:
    for number, line in enumerate(read_text(reading, path).split("\n"), 1):
        if line.strip():
            where = line_of(path.name, number)
            try:
                stored = {name: json.loads(f'"{value}"', strict=False) for name, value in PAIR.findall(line)}
            except ValueError:
                stored = {}
            if "uuid" not in stored:
                raise Invalid(_("%(where)s: It is no task of Taskwarrior.") % {"where": where})
            yield where, {name: text.replace("&open;", "[").replace("&close;", "]") for name, text in stored.items()}


def _as_exported(stored: dict[str, str]) -> Record:
    task = Record(stored)
    lists: dict[str, list[Json]] = {"tags": task.texts("tags"), "depends": task.texts("depends"), "annotations": []}
    for name in sorted(task):
        kind, _bar, rest = name.partition("_")
        if kind == "annotation":
            lists["annotations"].append({"entry": _time(rest), "description": task.pop(name)})
        elif rest and kind in ("tag", "tags", "dep"):
            del task[name]
            if rest not in (listed := lists["depends" if kind == "dep" else "tags"]):
                listed.append(rest)
        elif name in TIMES:
            task[name] = _time(task.text(name))
    return Record(task | lists)


def _time(seconds: str) -> str:
    is_epoch = seconds.isdecimal() and len(seconds) < 12
    return f"{datetime.fromtimestamp(int(seconds), UTC):%Y%m%dT%H%M%SZ}" if is_epoch else seconds
