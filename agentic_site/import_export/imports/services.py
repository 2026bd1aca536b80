"""Starts, confirms and undoes imports, and keeps their uploads."""

import re
import shutil
import subprocess
import tempfile
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from django.conf import settings
from django.db import transaction
from django.utils.translation import gettext as _

from agentic_site.config.lifeline import lifeline, python
from agentic_site.import_export.choices import ENCODINGS, NEAREST, Choices
from agentic_site.import_export.imports.publish import LOCK, finish, finish_interrupted, split_tasks
from agentic_site.import_export.imports.runner import perform
from agentic_site.import_export.models import Import
from agentic_site.import_export.sources import locate
from tasks.lib import provenance
from tasks.lib.errors import Invalid, Refused, find
from tasks.lib.files import full_path, writing
from tasks.lib.locks import locked
from tasks.models import Repository, Task
from tasks.parsing.choices import one_of

# Up to these sizes an import runs in the request, where it takes about as long as starting a process would.
BYTES_AT_ONCE = 100_000
TASKS_AT_ONCE = 1000
UPLOADS_KEPT_SECONDS = 24 * 3600


def start_import(
    path: str,
    *,
    dry_run: bool = False,
    dates: str = "",
    choices: Choices | None = None,
    repository_id: int | None = None,
) -> Import:
    """Start an import; a small one has ended on return. Its tasks join the repository that `path` is in."""
    provenance.require_person(_("Only a person can import."))
    source = locate(place := full_path(path))
    is_upload = place.is_relative_to(_uploads())
    around = Repository.objects.filter(path__in=map(str, [place, *place.parents])).order_by("-path")
    facts = {
        "name": place.name if is_upload else str(place),
        "repository": find(Repository, repository_id) if repository_id else None if is_upload else around.first(),
        "dates": dates and one_of(Import.Dates.values, dates, _("Dates")),
        "choices": _checked(choices or {}),
    }
    with _turn() as lock:
        with transaction.atomic():
            record = Import.objects.create(path=str(place), dry_run=dry_run, **facts)
        _carry_out(record, lock, is_small=source.size <= BYTES_AT_ONCE)
    return record


def _checked(choices: Choices) -> Choices:
    if not re.fullmatch(rf"{NEAREST}|19[89]\d|2\d{{3}}", choices.get("year", NEAREST), re.ASCII):
        raise Invalid(_("The year must have four digits, or be “nearest”."))
    if "encoding" in choices:
        choices["encoding"] = one_of(list(ENCODINGS), choices["encoding"], _("Encoding"))
    return choices


def keep_upload(name: str, chunks: Iterable[bytes]) -> str:
    """Save an upload, and return its path. It is kept for a day, so that a preview can be confirmed."""
    with writing(_uploads()):
        _uploads().mkdir(exist_ok=True)
        path = Path(tempfile.mkdtemp(dir=_uploads()), Path(name).name[-60:].strip(". ") or "input")
        with path.open("wb") as file:
            file.writelines(chunks)
    return str(path)


def remove_old_uploads() -> None:
    for upload in _uploads().glob("*"):
        if upload.stat().st_mtime < time.time() - UPLOADS_KEPT_SECONDS:
            shutil.rmtree(upload, ignore_errors=True)


def confirm_import(preview: Import, dates: str = "", changes: Choices | None = None, dry_run: bool = False) -> Import:
    """Import a previewed source, reading it again. After a failure, or with other answers, preview it again."""
    if not preview.dry_run and preview.state != Import.State.FAILED:
        raise Invalid(_("Import %(id)s is no preview.") % {"id": preview.pk})
    changes, choices = changes or {}, preview.choices.copy()
    # What was said of one sheet's rows and columns does not hold for another's.
    if "sheet" in changes:
        choices.pop("header", None)
    if "sheet" in changes or ("header" in changes and changes["header"] != preview.layout.get("header")):
        choices.pop("columns", None)
    columns = choices.get("columns", {}) | changes.get("columns", {})
    return start_import(
        preview.path,
        dry_run=dry_run or preview.state == Import.State.FAILED or bool(changes or dates),
        dates=dates or preview.dates,
        choices=choices | changes | ({"columns": columns} if columns else {}),
        repository_id=preview.repository_id,
    )


@dataclass
class UndoPreview:
    deleted_count: int
    kept_count: int
    # The first few of each.
    deleted: list[Task]
    kept: list[Task]


def preview_undo(record: Import, most: int) -> UndoPreview:
    record.require_done()
    deleted, kept = (tasks.only("title") for tasks in split_tasks(record))
    return UndoPreview(deleted.count(), kept.count(), list(deleted[:most]), list(kept[:most]))


def undo_import(record: Import) -> Import:
    provenance.require_person(_("Only a person can undo an import."))
    with _turn() as lock:
        record.refresh_from_db()
        record.require_done()
        tasks, _kept = split_tasks(record)
        with transaction.atomic():
            record.store(state=Import.State.UNDOING, percent=0)
        _carry_out(record, lock, is_small=tasks.count() <= TASKS_AT_ONCE)
    return record


@contextmanager
def _turn() -> Iterator[int]:
    finish_interrupted()
    if busy := Import.objects.unfinished().first():
        raise Refused(_("Import %(id)s is under way; wait until it has ended.") % {"id": busy.pk})
    with locked(LOCK) as descriptor:
        for record in Import.objects.unfinished():
            finish(record)
        yield descriptor


def _carry_out(record: Import, lock: int, is_small: bool) -> None:
    if is_small:
        return perform(record)
    command = python("import_export.imports.job", str(record.pk))
    process = subprocess.Popen(command, stdin=subprocess.DEVNULL, pass_fds=[lock, lifeline()])
    return threading.Thread(target=process.wait, daemon=True).start()


def _uploads() -> Path:
    return settings.DATA_DIR / "uploads"
