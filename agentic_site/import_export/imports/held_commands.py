"""Stores the commands that an import brought, once a person accepts them."""

from django.apps import apps
from django.db import IntegrityError
from django.utils.translation import gettext as _

from agentic_site.import_export.imports.bulk import batches
from agentic_site.import_export.models import HeldCommand, Import
from agentic_site.import_export.tables import HELD_ROWS, Model, Row, all_rows
from agents.harnesses.models import Harness
from agents.rules.models import PermissionRule
from agents.terminals.models import CommandTemplate
from agents.workflows.models import Workflow
from reviews.verification.defaults import follow_defaults
from reviews.verification.models import Rules
from tasks.lib import provenance
from tasks.lib.errors import Refused
from tasks.models import Check
from tasks.services import timeline
from tasks.services.repositories import open_tasks_of
from tasks.services.status import one_change, settle

# These rows are matched by name, since this home may have given their ids to rows of its own.
KNOWN_BY: dict[Model, tuple[str, ...]] = {
    CommandTemplate: ("provider", "intent", "name"),
    PermissionRule: ("command", "repository_id"),
    Workflow: ("name", "repository_id"),
}


def accept_commands(record: Import, ids: list[int] | None = None) -> int:
    """Accept all of an import's held commands, or those with `ids`. Return how many."""
    provenance.require_person(_("Only a person can accept imported commands."))
    record.require_done()
    waiting = [pk for pk in record.commands.values_list("pk", flat=True) if ids is None or pk in ids]
    for batch in batches(waiting, 100):
        try:
            with one_change():
                commands = list(record.commands.filter(pk__in=batch))
                for command in commands:
                    _store(command)
                record.commands.filter(pk__in=batch).delete()
                accepted = [{"label": each.label, "values": each.values} for each in commands]
                message = _("Accepted commands from %(name)s") % {"name": record}
                timeline.record("import_accepted", message, import_id=record.pk, commands=accepted)
        except IntegrityError as error:
            raise Refused(_("One of them clashes with what is here (%(cause)s).") % {"cause": error}) from None
    return len(waiting)


def _store(command: HeldCommand) -> None:
    model = apps.get_registered_model(*command.model.split("."))
    values, rows = dict(command.values), all_rows(model).filter(pk=command.key)
    if model is Check:
        return _store_check(command)
    if values.get("is_default"):
        rivals = {} if model is Harness else {name: values[name] for name in ("provider", "intent")}
        all_rows(model).filter(**rivals).update(is_default=False)
    if model in KNOWN_BY and not rows.filter(**(names := {name: values[name] for name in KNOWN_BY[model]})).exists():
        values = _without_id(values) if rows.exists() else values
        rows = all_rows(model).filter(**names, removed_at=values["removed_at"]) if "id" not in values else rows
    if command.model in HELD_ROWS and not rows.exists():
        rows = all_rows(model).filter(pk=all_rows(model).create(**values).pk)
    rows.update(**values)  # This also restores the times, which creating the row has set to now.
    if model is Rules:
        follow_defaults(open_tasks_of(rows.get().repository))
    return None


def _without_id(values: Row) -> Row:
    return {name: value for name, value in values.items() if name != "id"}


def _store_check(command: HeldCommand) -> None:
    """Give a check its imported command, unless a person has given it one meanwhile."""
    if check := Check.with_removed.filter(pk=command.key, command="").select_related("task").first():
        check.command = command.values["command"]
        if not check.task.resolution:
            check.forget_run()
        check.save()
        settle(check.task_id)
