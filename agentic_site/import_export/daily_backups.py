"""Makes a backup once a day, and tells the person when that fails."""

import logging
import shutil
import time
import zipfile
from pathlib import Path

from django.conf import settings
from django.db import connection, transaction
from django.db.migrations.recorder import MigrationRecorder
from django.utils import timezone
from django.utils.translation import gettext as _

from agentic_site.import_export import backups
from agentic_site.import_export.backup_archive import manifest_of
from agentic_site.import_export.backup_contents import DRAFT
from agentic_site.import_export.models import BackupFailure
from agentic_site.import_export.options import DAILY_BACKUPS
from agents.runs.sessions.models import Session
from items.models import Item
from tasks.lib import disk
from tasks.lib.errors import Refused
from tasks.lib.job_notes import on_death
from tasks.lib.locks import locked_if_free
from tasks.models import Repository, Task
from tasks.services.timeline import record

logger = logging.getLogger(__name__)

# A backup must not be what fills the disk.
KEEP_FREE_BYTES = 200_000_000
ABANDONED_AFTER_SECONDS = 24 * 3600


def is_due() -> bool:
    if not DAILY_BACKUPS.get() or settings.IS_DEMO:
        return False
    days = {timezone.localdate(backups.made_at(path)) for path in backups.kept(backups.DAILY)}
    return timezone.localdate() not in days and any(
        rows.exists() for rows in (Task.with_deleted, Session.objects, Repository.objects, Item.objects)
    )


def back_up_if_due() -> None:
    """Make today's backup, and delete the oldest only once it is whole and has passed SQLite's check."""
    with locked_if_free("daily-backup") as is_ours, on_death(record_failure, _("Its worker died.")):
        if not is_ours or not is_due():
            return
        try:
            _remove_abandoned_drafts()
            newest = backups.back_up_daily(identity := _identity(), KEEP_FREE_BYTES)
            older = [path for path in backups.kept(backups.DAILY) if path != newest and _daily_of(path) == identity]
            for path in older[DAILY_BACKUPS.get() - 1 :]:
                path.unlink()
        except Refused as cause:
            record_failure(str(cause))
        except Exception as error:
            logger.exception("The daily backup failed inside Agentic")
            record_failure(disk.explain(error))
        else:
            _record_success(newest.name)


def back_up_now(typed: str = "") -> backups.NewBackup:
    """Make a backup that a person asked the running app for, and clear any failure of the daily one."""
    made = backups.back_up(typed)
    _record_success(made["name"])
    return made


def record_failure(cause: str) -> None:
    logger.error("The daily backup failed. %s", cause)  # First, since the database may be what is broken.
    with transaction.atomic():
        if not BackupFailure.objects.update(error=cause):
            BackupFailure.objects.create(error=cause)
            record("backup_failed", _("The daily backup failed. %(cause)s") % {"cause": cause})


@transaction.atomic
def _record_success(name: str) -> None:
    BackupFailure.objects.all().delete()
    record("backup_made", _("Saved the backup %(name)s") % {"name": name})


def _identity() -> str:
    """Return when the database was made. The backups of a lost database must not make way for its successor's."""
    return str(MigrationRecorder(connection).migration_qs.earliest("applied").applied)


def _daily_of(path: Path) -> str:
    try:
        with zipfile.ZipFile(path) as archive:
            return manifest_of(archive).daily_of
    except (zipfile.BadZipFile, OSError, ValueError, TypeError):
        return ""


def _remove_abandoned_drafts() -> None:
    for draft in backups.folder().glob(f"{DRAFT}*"):
        if time.time() - draft.stat().st_mtime > ABANDONED_AFTER_SECONDS:
            shutil.rmtree(draft, ignore_errors=True)
