"""Copies of the data folder, made while the app runs, and going back to one."""

import filecmp
import os
import shlex
import shutil
import sqlite3
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import TypedDict

from django.conf import settings
from django.db import DEFAULT_DB_ALIAS, DatabaseError, connection
from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from agentic_site.database import configuration
from agentic_site.database import copy as copying
from agentic_site.database.migration_state import unknown_migration
from agentic_site.import_export import backup_archive
from agentic_site.import_export.backup_archive import Manifest
from agentic_site.import_export.backup_contents import DRAFT, LEFT_OUT
from agentic_site.import_export.backup_work import WorkRestorer
from agents.worktrees.commits import some_of
from tasks.lib.errors import Invalid, Refused
from tasks.lib.files import file_at, full_path, is_folder, names_in_archive, replacing, require_not_ours, writing

DATABASE = configuration.FILE_NAME
IN_USE = gettext_lazy("Another program, such as “agentic worker”, has the database open; stop it first.")
DAILY = "daily"
# A backup's kind is the start of its name. Every other backup was made by a person.
KINDS = (DAILY, "before-migration", "before-restore", "before-move")
# Work that was under way when the backup was made is long over, and must not start again by itself.
STOP_JOBS = "UPDATE {} SET status = 'cancelled', ended_at = datetime('now') WHERE status IN ('queued', 'running')"
STOP_OTHERS = (
    "UPDATE agents_autopilot SET stopped_at = datetime('now') WHERE stopped_at IS NULL",
    """UPDATE agents_enrollment SET status = 'stopped', ended_at = datetime('now')
       WHERE ended_at IS NULL AND status IN ('running', 'blocked')""",
    """UPDATE agents_visit SET status = 'cancelled', ended_at = datetime('now')
       WHERE ended_at IS NULL AND enrollment_id IN (SELECT id FROM agents_enrollment WHERE ended_at IS NOT NULL)""",
    """UPDATE tasks_gate SET state = 'withdrawn', closed_at = datetime('now')
       WHERE state = 'open' AND kind IN ('permission', 'verify', 'access', 'unsandboxed')""",
    "DELETE FROM agents_worker",
    "DELETE FROM notifications_delivery WHERE state IN ('waiting', 'sending')",
    "UPDATE django_session SET expire_date = '2000-01-01 00:00:00'",  # A device may have been signed out since.
    "DELETE FROM django_q_ormq",
)


class Backup(TypedDict):
    name: str
    path: str
    kind: str
    size: int
    created_at: datetime


class NewBackup(Backup):
    left_out: list[str]


class Damaged(sqlite3.DatabaseError):
    """A database has failed SQLite's check."""


def folder() -> Path:
    return settings.DATA_DIR / "backups"


def stamped(name: str, suffix: str) -> Path:
    stem, number = f"{name}-{timezone.localtime():%Y%m%d-%H%M%S}", 1
    path = folder() / f"{stem}{suffix}"
    while path.exists():
        path = folder() / f"{stem}_{(number := number + 1)}{suffix}"
    return path


def made_at(path: Path) -> datetime:
    return datetime.fromtimestamp(path.stat().st_mtime, UTC)


def kind_of(path: Path) -> str:
    return next((kind for kind in KINDS if path.name.startswith(f"{kind}-")), "manual")


def describe(path: Path) -> Backup:
    return Backup(
        name=path.name, path=str(path), kind=kind_of(path), size=path.stat().st_size, created_at=made_at(path)
    )


def kept(kind: str = "") -> list[Path]:
    """Return the backups in the data folder, newest first."""
    found = [path for pattern in ("*.zip", "*.sqlite3") for path in folder().glob(pattern) if path.is_file()]
    return sorted((path for path in found if kind in ("", kind_of(path))), key=made_at, reverse=True)


def left_out_in_words(paths: list[str]) -> str:
    sentence = _("Not in the backup, as they are unreadable, or ignored and over 10 MB: %(paths)s.")
    return sentence % {"paths": some_of(paths)} if paths else ""


def way_back() -> str:
    """Return a sentence that names the newest backup, and how to restore it."""
    for path in kept():
        if path.suffix != ".zip" or DATABASE in (names_in_archive(path) or ()):
            advice = _("The newest backup is of %(time)s. To go back to it, stop the app and run: %(command)s")
            command = shlex.join(["agentic", "restore", str(path)])
            return advice % {"time": f"{timezone.localtime(made_at(path)):%Y-%m-%d %H:%M}", "command": command}
    return _("%(folder)s has no backup. If you have one elsewhere, run: agentic restore FILE") % {"folder": folder()}


def is_damage(error: BaseException) -> bool:
    """Tell whether SQLite says that its file is corrupt, and not that it is locked or its disk is full."""
    name = getattr(error.__cause__ or error, "sqlite_errorname", "")
    return isinstance(error, Damaged) or name.startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB"))


def require_intact(database: Path, check: str = "integrity_check") -> None:
    with closing(_open(database)) as opened:
        if (verdict := opened.execute(f"PRAGMA {check}(1)").fetchone()[0]) != "ok":
            raise Damaged(verdict.rpartition("\n")[2])


def copy_database(to: Path) -> None:
    """Copy the database as of one moment, while writers go on. The copy is a SQLite file, also of PostgreSQL."""
    if _is_postgres():
        with copying.opened(configuration.sqlite(to)) as file:
            copying.copy(DEFAULT_DB_ALIAS, file)
    with closing(sqlite3.connect(to)) as copy:
        if not _is_postgres():
            with closing(_open(_live())) as live:
                live.backup(copy)
        copy.execute("PRAGMA journal_mode=DELETE")


def back_up(typed: str = "") -> NewBackup:
    if not (copying.is_in_use(DEFAULT_DB_ALIAS) if _is_postgres() else _live().exists()):
        raise Refused(
            _("%(folder)s has no database yet, so there is nothing to back up.") % {"folder": settings.DATA_DIR}
        )
    usual = stamped("agentic", ".zip")
    path = file_at(typed, usual.name) if typed else usual
    require_not_ours(path)
    if path.exists() and not (path.is_file() and DATABASE in (names_in_archive(path) or ())):
        raise Refused(_("%(path)s is there already, and is no backup; pick another name.") % {"path": path})
    with _refusing_bad_database():
        left_out = _archive(path).left_out
    return {**describe(path), "left_out": left_out}


def back_up_daily(of: str, keep_free: int) -> Path:
    backup_archive.require_room(settings.DATA_DIR, 0 if _is_postgres() else _live().stat().st_size, keep_free)
    with _refusing_bad_database():
        _archive(path := stamped(DAILY, ".zip"), of, keep_free)
    return path


def restore(typed: str) -> dict[str, object]:
    """Go back to a backup, which is checked whole before anything is replaced. The caller holds the data folder."""
    path = full_path(typed)
    with writing(settings.DATA_DIR), tempfile.TemporaryDirectory(dir=settings.DATA_DIR, prefix=DRAFT) as draft:
        unpacked = Path(draft)
        with _refusing_damage(path):
            manifest = _unpack(path, unpacked)
            require_intact(restored := unpacked / DATABASE)
            with closing(_open(restored)) as database:
                require_known(database, path)
                count = database.execute("SELECT COUNT(*) FROM tasks_task WHERE deleted_at IS NULL").fetchone()[0]
                _stop_work(database)
        earlier = _set_postgres_aside() if _is_postgres() else _set_aside(restored)
        with closing(_open(restored)) as database, database:
            notes = WorkRestorer(manifest, database).restore(unpacked)
        if _is_postgres():
            with copying.opened(configuration.sqlite(restored)) as file:
                copying.copy(file, DEFAULT_DB_ALIAS, replace=bool(earlier))
        _replace_files(unpacked, aside=Path(f"{earlier}-files") if earlier and earlier.suffix != ".zip" else None)
        if not _is_postgres():
            restored.replace(_live())
    notes += filter(None, [left_out_in_words(manifest.left_out)])
    return {"restored": str(path), "tasks": count, "before": earlier and str(earlier), "notes": notes}


def require_known(database: sqlite3.Connection, path: Path) -> None:
    if unknown := unknown_migration(database.execute("SELECT app, name FROM django_migrations")):
        cause = _("A newer Agentic made %(path)s (migration %(name)s); upgrade first.")
        raise Refused(cause % {"path": path, "name": unknown})


def require_sole_user(database: sqlite3.Connection) -> None:
    try:
        database.execute("PRAGMA busy_timeout=500")
        database.execute("PRAGMA journal_mode=DELETE")  # Only its sole user can do this.
    except sqlite3.DatabaseError as error:
        if error.sqlite_errorname.startswith(("SQLITE_BUSY", "SQLITE_LOCKED")):
            raise Refused(IN_USE) from None
        raise


def _is_postgres() -> bool:
    return connection.vendor == "postgresql"


def _set_postgres_aside() -> Path | None:
    """Back up the PostgreSQL database that a restore is about to replace."""
    others = (
        "SELECT 1 FROM pg_stat_activity WHERE datname = current_database() AND application_name = 'agentic' OFFSET 1"
    )
    with connection.cursor() as cursor:
        if cursor.execute(others).fetchone():
            raise Refused(IN_USE)
    if not copying.is_in_use(DEFAULT_DB_ALIAS):
        return None
    _archive(earlier := stamped("before-restore", ".zip"))
    return earlier


def _live() -> Path:
    return Path(str(settings.DATABASES["default"]["NAME"]))


def _open(path: Path) -> sqlite3.Connection:
    return sqlite3.connect(f"{path.as_uri()}?mode=rw", uri=True)


def _archive(path: Path, daily_of: str = "", keep_free: int = 0) -> Manifest:
    with replacing(path) as draft:
        copy_database(copy := draft.with_name(f"{draft.name}.database"))
        require_intact(copy)
        return backup_archive.write(draft, copy, path, daily_of, keep_free)


def _replace_files(unpacked: Path, aside: Path | None) -> None:
    """Move the unpacked files into the data folder. If given, `aside` gets the files that they replace."""
    tops = [each for each in unpacked.iterdir() if each.name not in LEFT_OUT and not each.name.startswith(DATABASE)]
    for path in [each for top in tops for each in (top, *(top.rglob("*") if is_folder(top) else []))]:
        target = settings.DATA_DIR / (name := path.relative_to(unpacked))
        if is_folder(path):
            target.mkdir(exist_ok=True)
        elif path.is_symlink():
            if not os.path.lexists(target):
                shutil.move(path, target)
        elif not target.is_file():
            shutil.move(path, target)
        elif not filecmp.cmp(path, target, shallow=False):
            if aside:
                (aside / name).parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(target, aside / name)
            shutil.move(path, target)


@contextmanager
def _refusing_bad_database() -> Iterator[None]:
    try:
        yield
    except (sqlite3.Error, DatabaseError) as error:
        if is_damage(error):
            damage = _("The database is damaged (%(cause)s).") % {"cause": error}
            raise Refused(f"{damage} {way_back()}") from None
        raise Refused(_("The database cannot be copied (%(cause)s).") % {"cause": error}) from None


@contextmanager
def _refusing_damage(path: Path) -> Iterator[None]:
    try:
        yield
    except (sqlite3.Error, zipfile.BadZipFile, zlib.error, KeyError, EOFError, ValueError) as error:
        raise Invalid(
            _("%(path)s is no backup of Agentic, or is damaged (%(cause)s); nothing was changed.")
            % {"path": path, "cause": str(error).strip('"')}
        ) from None


def _unpack(path: Path, to: Path) -> Manifest:
    """Unpack an archive, or copy a bare database such as the one saved before an upgrade."""
    if not os.path.isfile(path):
        raise Invalid(_("There is no file %(path)s.") % {"path": path})
    with path.open("rb") as file:
        is_archive = file.read(2) == b"PK"
    if not is_archive:
        with (
            closing(sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True)) as bare,
            closing(sqlite3.connect(to / DATABASE)) as copy,
        ):
            bare.backup(copy)
            copy.execute("PRAGMA journal_mode=DELETE")
        return Manifest()
    return backup_archive.unpack(path, to)


def _stop_work(database: sqlite3.Connection) -> None:
    """End the work that was under way in a backup. This is SQL, as the backup may predate later migrations."""
    jobs = (
        "SELECT t.name FROM sqlite_master t, pragma_table_info(t.name) c WHERE t.type = 'table' AND c.name = 'crashes'"
    )
    with database:
        for statement in [
            *(STOP_JOBS.format(f'"{name}"') for (name,) in database.execute(jobs).fetchall()),
            *STOP_OTHERS,
        ]:
            database.execute(statement)


def _set_aside(restored: Path) -> Path | None:
    """Back up the SQLite file that a restore replaces, and leave no log that would be applied to the new one."""
    if not _live().exists():
        earlier = None
    else:
        try:
            with closing(_open(_live())) as live:
                require_sole_user(live)
                last_ids = live.execute("SELECT name, seq FROM sqlite_sequence").fetchall()
            _archive(earlier := stamped("before-restore", ".zip"))
        except sqlite3.DatabaseError:
            folder().mkdir(exist_ok=True)
            earlier = Path(shutil.copy(_live(), stamped("before-restore", ".damaged")))
        else:
            _keep_ids_used(restored, last_ids)
    for suffix in ("-wal", "-shm", "-journal"):
        if (log := Path(f"{_live()}{suffix}")).exists():
            log.replace(f"{earlier}{suffix}") if earlier else log.unlink()
    return earlier


def _keep_ids_used(restored: Path, last_ids: list[tuple[str, int]]) -> None:
    """Carry the last ids over to the restored database. Branches, folders and checkpoints are named after ids."""
    with closing(_open(restored)) as database, database:
        merged = dict(database.execute("SELECT name, seq FROM sqlite_sequence").fetchall())
        merged |= {name: max(last, merged.get(name, 0)) for name, last in last_ids}
        database.execute("DELETE FROM sqlite_sequence")
        database.executemany("INSERT INTO sqlite_sequence (name, seq) VALUES (?, ?)", merged.items())
