"""Writes the export formats. Each gives the same bytes for the same data."""

import csv
import hashlib
import io
import json
import re
from collections.abc import Iterator
from datetime import datetime

import yaml
from django.utils import timezone
from django.utils.translation import gettext as _

from agentic_site.import_export.drafts import escaped
from agentic_site.import_export.exports.rows import Rows
from agentic_site.import_export.readers.checklist import FOR_READING
from agentic_site.import_export.readers.sheets.cells import FORMULA
from agentic_site.import_export.readers.sheets.rows import COMMENT_RULE
from agentic_site.import_export.tables import VERSION, Row, export_name, exported_models
from tasks.models import Priority, Status

CSV_COLUMNS = (
    *("id", "title", "status", "priority", "deadline", "tags", "people", "requesters", "parent", "waits_on"),
    *("description", "checks", "comments", "created", "metadata", "held", "unblocked_status"),
)
JSON_BEGINNING = '{"format": "agentic", '
# Older exports end at the column `metadata`.
BEGINNINGS = (JSON_BEGINNING, FOR_READING, ",".join(f'"{name}"' for name in CSV_COLUMNS[:15]))
CHECKSUM = re.compile(r"(?m)^checksum: .*\n")


def as_json(rows: Rows) -> Iterator[str]:
    """Yield the JSON export with a row a line, so that two exports can be compared with diff."""
    yield f'{JSON_BEGINNING}"version": {VERSION}, "tables": {{'
    for place, model in enumerate(exported_models()):
        yield f'{"," if place else ""}\n"{export_name(model)}": ['
        for number, row in enumerate(rows(model._meta.label)):
            yield f"{',' if number else ''}\n  {json.dumps(row, ensure_ascii=False)}"
        yield "]"
    yield "\n}}\n"


def as_csv(cards: list[Row], statuses: dict[int, str]) -> Iterator[str]:
    yield "\ufeff"  # Without it, Excel does not read UTF-8.
    yield _csv_line(list(CSV_COLUMNS))
    for card in cards:
        cells = card | {
            "status": statuses[card["id"]],
            "held": "yes" if card.get("held") else "",
            "unblocked_status": card["status"] if statuses[card["id"]] == Status.BLOCKED else "",
            "tags": ", ".join(card.get("tags", [])),
            **{name: ", ".join(map(_in_list, card.get(name, []))) for name in ("people", "requesters")},
            **{name: _local(card[name]).isoformat(" ", "seconds") for name in ("deadline", "created") if name in card},
            "waits_on": ", ".join(f"#{pk}" for pk in _waits_on(card)),
            "checks": "\n".join(f"{_box(each['met'])} {each['text']}" for each in card.get("checks", [])),
            "comments": COMMENT_RULE.join(each["text"] for each in card.get("comments", [])),
            "metadata": json.dumps(card["metadata"], ensure_ascii=False) if "metadata" in card else "",
        }
        yield _csv_line([str(cells.get(name, "")) for name in CSV_COLUMNS])


def _in_list(name: str) -> str:
    """Quote a name such as Smith, John, as CSV would, so that it stays one among the others in its cell."""
    return '"{}"'.format(name.replace('"', '""')) if "," in name or name.startswith('"') else name


def _csv_line(cells: list[str]) -> str:
    line = io.StringIO()
    # All are quoted: where the separator is a semicolon, one in a bare cell would begin another.
    csv.writer(line, quoting=csv.QUOTE_ALL).writerow(f"'{cell}" if re.match(FORMULA, cell) else cell for cell in cells)
    return line.getvalue()


def as_markdown(cards: list[Row], statuses: dict[int, str]) -> Iterator[str]:
    yield f"{FOR_READING}\n# {_('Tasks')}\n"
    for card in cards:
        facts = {
            _("Status"): Status(statuses[card["id"]]).label,
            _("Priority"): Priority(card["priority"]).label,
            _("Deadline"): "deadline" in card and f"{_local(card['deadline']):%Y-%m-%d %H:%M}",
            _("Part of"): "parent" in card and f"#{card['parent']}",
            _("Waits on"): ", ".join(f"#{pk}" for pk in _waits_on(card)),
            _("Tags"): escaped(", ".join(card.get("tags", []))),
            _("People"): escaped(", ".join(card.get("people", []))),
            _("Requesters"): escaped(", ".join(card.get("requesters", []))),
        }
        yield f"\n## #{card['id']} {escaped(card['title'])}\n\n"
        yield "".join(f"- **{name}**: {text}\n" for name, text in facts.items() if text)
        sections = {
            _("Description"): _quoted(card.get("description", "")),
            _("Checks"): _boxes(card.get("checks", []), "met"),
            _("Where you left off"): _quoted(card.get("summary", "")),
            _("Next steps"): _boxes(card.get("next_steps", []), "done"),
            _("Comments"): "\n\n".join(
                f"{_local(each['created']):%Y-%m-%d %H:%M}, {each['actor']}:\n\n{_quoted(each['text'])}"
                for each in card.get("comments", [])
            ),
        }
        yield "".join(f"\n### {heading}\n\n{text}\n" for heading, text in sections.items() if text)


class _Dumper(getattr(yaml, "CSafeDumper", yaml.SafeDumper)):  # type: ignore[misc]
    def ignore_aliases(self, data: object) -> bool:
        return True


_Dumper.add_representer(
    str, lambda dumper, text: dumper.represent_scalar("tag:yaml.org,2002:str", text, "|" if "\n" in text else None)
)


def as_file(card: Row) -> str:
    fields = {name: value for name, value in card.items() if name != "description"}
    head = yaml.dump(fields, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=10**6).removesuffix("...\n")
    start = f"---\nagentic: {VERSION}\n"
    rest = f"{head}---\n" + (f"\n{card['description']}\n" if "description" in card else "")
    return start + _checksum_line(start + rest) + rest


def without_checksum(file: str) -> str:
    return CHECKSUM.sub("", file, count=1)


def is_as_exported(file: str) -> bool:
    """Tell whether a task's file is unedited. Its own checksum says so, in any clone and on any branch."""
    return CHECKSUM.findall(file)[:1] == [_checksum_line(without_checksum(file))]


def _checksum_line(text: str) -> str:
    return f"checksum: '{hashlib.sha256(text.encode()).hexdigest()[:12]}'\n"


def _waits_on(card: Row) -> list[int]:
    return [each["id"] if isinstance(each, dict) else each for each in card.get("waits_on", [])]


def _local(time: str) -> datetime:
    return timezone.localtime(datetime.fromisoformat(time))


def _box(is_ticked: bool) -> str:
    return "[x]" if is_ticked else "[ ]"


def _boxes(entries: list[Row], ticked: str) -> str:
    return "\n".join(f"- {_box(each[ticked])} {escaped(each['text'])}" for each in entries)


def _quoted(markdown: str) -> str:
    """Make a block quote of Markdown, so that its headings and an unclosed code block end with it."""
    return "\n".join(f"> {line}".rstrip() for line in markdown.splitlines())
