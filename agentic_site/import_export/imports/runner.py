"""Carries an import through its stages."""

from pathlib import Path

from django.db import IntegrityError, transaction
from django.utils.translation import gettext as _

from agentic_site.import_export import readers
from agentic_site.import_export.choices import Doubt
from agentic_site.import_export.drafts import Reading
from agentic_site.import_export.imports.home import HomeImport, as_drafts, is_empty_home, read_tables
from agentic_site.import_export.imports.publish import discard, finish
from agentic_site.import_export.imports.tasks import TaskImport
from agentic_site.import_export.models import Import
from agentic_site.import_export.sources import opened
from tasks.lib.errors import Refused


def perform(record: Import) -> None:
    """Stage and publish an import, or go on from its present state. The caller holds the import lock."""
    if record.state != Import.State.STAGING:
        return finish(record)
    reading = Reading(choices=record.choices)
    try:
        _stage(record, reading)
    except Doubt as doubt:
        reading.layout["question"] = doubt.question
        _fail(record, reading, str(doubt))
    except Refused as refusal:
        _fail(record, reading, str(refusal))
    except IntegrityError as error:
        discard(record, _("Its rows contradict each other (%(cause)s).") % {"cause": error})
    except Exception:
        discard(record, _("Agentic failed to read it, and nothing was imported; the server’s log has the cause."))
        raise
    return finish(record) if record.state == Import.State.PUBLISHING else None


def _fail(record: Import, reading: Reading, error: str) -> None:
    """Fail an import, and keep how it was read, so that a person can correct that."""
    with transaction.atomic():
        record.store(layout=reading.layout)
    discard(record, error)


def _stage(record: Import, reading: Reading) -> None:
    path = Path(record.path)
    with opened(path) as source:
        readers.read(reading, source)
    plan: HomeImport | TaskImport | None = None
    if reading.tables is not None:
        tables, reading.tables = read_tables(reading, path.name), None
        if is_empty_home():
            plan = HomeImport(record, tables)
        else:
            as_drafts(reading, tables, path.name)
    plan = plan or TaskImport(record, reading)
    with transaction.atomic():
        record.store(tracker=reading.tracker, notes=reading.all_notes, layout=reading.layout, **plan.report())
    if not record.dry_run:
        plan.stage()
    with transaction.atomic():
        record.store(state=Import.State.PREVIEWED if record.dry_run else Import.State.PUBLISHING)
