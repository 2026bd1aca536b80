"""Reads our own exports: the JSON of everything, and one file a task."""

import json
from pathlib import Path

from django.utils.translation import gettext as _

from agentic_site.import_export.drafts import Draft, Reading, Record, records_in
from agentic_site.import_export.readers.files import at, front_matter, read_text
from agentic_site.import_export.tables import VERSION
from tasks.lib.errors import Invalid
from tasks.lib.json_types import JsonObject

TRACKER = "Agentic"


def read_json(reading: Reading, document: JsonObject, name: str) -> None:
    reading.tracker = TRACKER
    with at(name):
        _require_version(document.get("version"))
        if not isinstance(tables := document.get("tables"), dict):
            raise Invalid(_("It has no tables."))
        for label, rows in tables.items():
            records_in(rows, label)
    reading.tables = tables


def read_files(reading: Reading, files: list[Path]) -> None:
    reading.tracker = TRACKER
    for path in files:
        text = read_text(reading, path)
        with at(path.name):
            task, body = front_matter(text, typed=True)
            _require_version(task.pop("agentic", VERSION))
            task.pop("checksum", None)
            task.setdefault("id", path.stem)
            reading.add(draft_of(task, body, path.name))


def draft_of(task: Record, description: str, where: str) -> Draft:
    """Make a draft from the fields of a card."""
    listed = task.pop("waits_on", None) or []
    links = [
        Record(each if isinstance(each, dict) else {"id": each})
        for each in (listed if isinstance(listed, list) else [listed])
    ]
    draft = Draft(
        task.text("id"),
        where,
        task.text("title"),
        description.lstrip("\n").rstrip(),
        status=task.text("status"),
        held=task.pop("held", False) is True,
        priority=task.text("priority"),
        parent=task.text("parent"),
        waits_on={each.text("id"): each.text("reason") for each in links},
        tags=task.texts("tags"),
        people=task.texts("people"),
        requesters=task.texts("requesters"),
        checks=list(task.records("checks")),
        comments=list(task.records("comments")),
        deadline=task.text("deadline"),
        created=task.text("created"),
        summary=task.text("summary"),
        next_steps=[
            {"text": each.text("text"), "done": each.get("done") is True} for each in task.records("next_steps")
        ],
    )
    try:  # YAML has dates, and JSON has none.
        draft.metadata = json.loads(json.dumps(task.rest(), default=str))
    except TypeError:
        raise Invalid(_("The keys of metadata must be texts.")) from None
    return draft


def draft_of_card(card: JsonObject, where: str) -> Draft:
    task = Record(card)
    return draft_of(task, task.pop("description", ""), where)


def _require_version(version: object) -> None:
    if str(version).removesuffix(".0") != str(VERSION):
        raise Invalid(
            _("It has the format version %(found)s, and this Agentic reads %(known)s; upgrade Agentic.")
            % {"found": version, "known": VERSION}
        )
