"""Importing our own JSON. An empty home takes every table, with its ids; any other takes the tasks."""

from collections.abc import Iterator
from datetime import datetime

from django.core.exceptions import ValidationError
from django.db import connection, models, transaction
from django.utils import timezone
from django.utils.text import capfirst
from django.utils.translation import gettext as _

from agentic_site.import_export.cards import cards
from agentic_site.import_export.drafts import MAX_TASKS, Reading
from agentic_site.import_export.exports.rows import time_text
from agentic_site.import_export.imports.bulk import Progress, default_of, insert, reserve, reserve_next
from agentic_site.import_export.imports.links import deeper_than, in_order
from agentic_site.import_export.imports.mapping import require_valid, storable
from agentic_site.import_export.imports.publish import MAX_ID, SAMPLE, STAGED
from agentic_site.import_export.models import HeldCommand, Import
from agentic_site.import_export.readers.files import at, require_shallow
from agentic_site.import_export.readers.own import draft_of_card
from agentic_site.import_export.tables import (
    HELD_FIELDS,
    HELD_ROWS,
    Field,
    Model,
    Row,
    all_rows,
    export_name,
    exported_fields,
    exported_models,
    put_to_rest,
    without_pass,
)
from agents.harnesses.models import Harness
from items.models import Item, Source
from tasks.lib.errors import Invalid, Refused
from tasks.models import Check, Comment, Dependency, Event, Involvement, Person, Tag, Task
from tasks.services.fields import MAX_DEPTH

# A home has these before anyone has worked in it.
IN_AN_EMPTY_HOME = ("tasks.Event", "agents.Harness", *HELD_ROWS)
OF_TASKS = (Task, Check, Comment, Dependency, Involvement, Person, Tag, Task.tags.through)


def is_empty_home() -> bool:
    used = (model for model in exported_models() if model._meta.label not in IN_AN_EMPTY_HOME)
    return not any(all_rows(model).exists() for model in used)


def read_tables(reading: Reading, name: str) -> dict[Model, list[Row]]:
    """Return the export's rows by model, checked against our models and against each other."""
    written = dict(reading.tables or {})
    if len(written.get("tasks.Task", [])) > MAX_TASKS:
        raise Invalid(_("It has more than 200,000 tasks; move it with a backup."))
    tables: dict[Model, list[Row]] = {}
    for model in exported_models():
        fields, tables[model] = {field.attname: field for field in exported_fields(model)}, []
        for number, row in enumerate(written.pop(export_name(model), []), 1):
            with at(_place(name, model, number)):
                tables[model].append(put_to_rest(model, _typed(model, fields, row)))
    for label in [label for label, rows in written.items() if rows]:
        reading.note(name, _("Left out the table %(label)s, which this Agentic does not import.") % {"label": label})
    _require_references(tables, name)
    with at(name):
        _require_no_cycle(tables)
    open_task_ids = {task["id"] for task in tables[Task] if not task["resolution"]}
    tables[Check] = [without_pass(check, open_task_ids) for check in tables[Check]]
    return tables


def as_drafts(reading: Reading, tables: dict[Model, list[Row]], name: str) -> None:
    by_label = {model._meta.label: rows for model, rows in tables.items()}

    def as_exported(label: str) -> Iterator[Row]:
        """Yield rows with times as text again, so that a task equals the one that it was exported from."""
        for row in by_label[label]:
            yield {field: time_text(each) if isinstance(each, datetime) else each for field, each in row.items()}

    for card in cards(as_exported):
        reading.add(draft_of_card(card, f"{name}, #{card['id']}"))
    others = [
        model for model, rows in tables.items() if rows and model not in OF_TASKS and not model._meta.auto_created
    ]
    left_out = ", ".join(str(model._meta.verbose_name_plural) for model in others)
    cause = _("This home is not empty, so it takes only the tasks. Left out: %(kinds)s.")
    reading.note(name, cause % {"kinds": left_out or _("nothing")})


class HomeImport:
    def __init__(self, record: Import, tables: dict[Model, list[Row]]) -> None:
        self.record, self.tables = record, tables
        self.commands: list[Row] = []
        for model, rows in tables.items():
            if model._meta.label in (*HELD_ROWS, *HELD_FIELDS):
                tables[model] = [kept for row in rows if (kept := self._without_commands(model, row))]

    def report(self) -> Row:
        tasks = [task for task in self.tables[Task] if not task["deleted_at"]]
        counts = {
            "tasks": len(tasks),
            "subtasks": sum(bool(task["parent_id"]) for task in tasks),
            "dependencies": len(self.tables[Dependency]),
            "checks": len(self.tables[Check]),
            "comments": len(self.tables[Comment]),
            "other_rows": sum(len(rows) for model, rows in self.tables.items() if model not in OF_TASKS),
            "commands": len(self.commands),
            "already_here": 0,
        }
        shown = {task["id"] for task in tasks[:SAMPLE]}
        by_label = {model._meta.label: rows for model, rows in self.tables.items()}
        sample = [{"title": each["title"], "status": each["status"]} for each in cards(by_label.__getitem__, shown)]
        return {"counts": counts, "sample": sample, "series": self.record.pk}

    def stage(self) -> None:
        self._reserve_ids()
        for task in self.tables[Task]:
            task["deleted_at"] = task["deleted_at"] or STAGED
        progress = Progress(self.record, 50, sum(map(len, self.tables.values())) + len(self.commands))
        # Tables refer to each other in circles, and the references were checked when they were read.
        with connection.constraint_checks_disabled():
            for model in sorted(self.tables, key=lambda model: model is not Task):
                insert(model, self.tables[model], progress)
        insert(HeldCommand, self.commands, progress)

    @transaction.atomic
    def _reserve_ids(self) -> None:
        if not is_empty_home():
            raise Refused(_("Something was added to this home meanwhile; import it again."))
        events = self.tables[Event]
        for event, pk in zip(events, reserve_next(self.record, Event, len(events)), strict=True):
            event["id"] = pk
        for model, rows in self.tables.items():
            if not (keys := [row[model._meta.pk.attname] for row in rows]):
                continue
            if isinstance(model._meta.pk, models.AutoField):
                reserve(self.record, model, min(keys), max(keys))
            else:
                own = {"from": min(keys), "to": max(keys)} if isinstance(keys[0], int) else {"keys": keys}
                self.record.store(rows=self.record.rows | {export_name(model): own})

    def _without_commands(self, model: Model, row: Row) -> Row | None:
        """Hold back what the app would run or act on, and return what may be stored of the row now."""
        label, key = model._meta.label, row[model._meta.pk.attname]
        if label in HELD_ROWS or model is Harness:
            here = all_rows(model).filter(pk=key).values(*row).first()
            if here != row and (here or label in HELD_ROWS):
                changed = {name: value for name, value in row.items() if here and here[name] != value}
                self._hold(model, row, changed if model is Harness else row)
            if here or label in HELD_ROWS:
                return None
        if model is Item and row["source"] == Source.FILE and not row["is_content_pasted"]:
            self._hold(model, row, {"is_content_pasted": False, "metadata": row["metadata"]})
            return row | {"is_content_pasted": True}  # So that no refresh reads the file that it names.
        # Only a page on the web may be fetched from a private address.
        if model is Item and row["source"] != Source.URL:
            return row
        if held := {name: row[name] for name, harmless in HELD_FIELDS[label].items() if row[name] != harmless}:
            self._hold(model, row, held)
        return row | HELD_FIELDS[label]

    def _hold(self, model: Model, row: Row, values: Row) -> None:
        key = row[model._meta.pk.attname]
        name = next((row[each] for each in ("text", "name", "goal", "url", "command") if row.get(each)), key)
        kind = f"#{row['task_id']}" if model is Check else f"{capfirst(model._meta.verbose_name)}:"
        values = {name: value.isoformat() if isinstance(value, datetime) else value for name, value in values.items()}
        facts = {"model": model._meta.label, "key": str(key), "label": f"{kind} {name}", "values": values}
        self.commands.append(facts | {"brought_by_id": self.record.pk})


def _place(name: str, model: Model, number: int) -> str:
    return _("%(name)s, row %(number)s of %(table)s") % {"name": name, "number": number, "table": export_name(model)}


def _typed(model: Model, fields: dict[str, Field], written: Row) -> Row:
    if unknown := written.keys() - fields.keys():
        raise Invalid(_("It has the field “%(name)s”, which this Agentic does not know.") % {"name": min(unknown)})
    row = {}
    for name, field in fields.items():
        value = written[name] if name in written else default_of(field)
        if isinstance(value, dict | list):
            require_shallow(value)
        try:
            row[name] = value = None if value is None else field.to_python(value)
            is_id = isinstance(field, models.AutoField)
            is_right = field.null if value is None else not is_id or 0 < value <= MAX_ID
            if isinstance(field, models.JSONField) and field.default in (dict, list):
                is_right = isinstance(value, field.default)
        except (ValidationError, TypeError, ValueError, OverflowError):
            is_right = False
        if not is_right:
            raise Invalid(_("Its “%(name)s” is missing or of the wrong kind.") % {"name": name})
        if isinstance(value, datetime) and not value.tzinfo:
            row[name] = timezone.make_aware(value)
    storable(written)
    # The app itself stores values in other tables that their forms would not offer.
    return require_valid(model, row) if model in OF_TASKS else row


def _require_references(tables: dict[Model, list[Row]], name: str) -> None:
    keys = {model: {row.get(model._meta.pk.attname) for row in rows} for model, rows in tables.items()}
    for model, rows in tables.items():
        for field in [field for field in exported_fields(model) if field.is_relation]:
            present = keys.get(field.related_model, set()) | {None}  # type: ignore[arg-type]
            for number, row in enumerate(rows, 1):
                if row[field.attname] not in present:
                    cause = _("Its %(field)s %(key)s is not there.") % {"field": field.name, "key": row[field.attname]}
                    raise Invalid(f"{_place(name, model, number)}: {cause}")


def _require_no_cycle(tables: dict[Model, list[Row]]) -> None:
    waits_on: dict[int, list[int]] = {task["id"]: [] for task in tables[Task] if not task["deleted_at"]}
    for link in tables[Dependency]:
        waits_on.get(link["after_id"], []).append(link["before_id"])
    parents = {task["id"]: task["parent_id"] for task in tables[Task] if task["parent_id"]}
    for cycle in in_order(waits_on)[1] + in_order({pk: [parent] for pk, parent in parents.items()})[1]:
        raise Invalid(_("Its tasks form a cycle: %(path)s.") % {"path": " → ".join(f"#{pk}" for pk in cycle)})
    if deeper_than(10 * MAX_DEPTH, parents):  # Moving a subtree can take one past the limit.
        raise Invalid(_("Subtasks go at most 20 levels deep."))
