"""Copies of the data folder, made while the app runs, and going back to one."""

import os
import shutil
import sqlite3
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path

from django.conf import settings
from django.db import DEFAULT_DB_ALIAS, DatabaseError, connection
from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from agentic_site.database import configuration, copying
from agentic_site.exchange.paths import file_at, full_path, names_in_archive, replacing, require_not_ours, writing
from tasks.errors import Invalid, Refused

DATABASE = configuration.FILE_NAME
IN_USE = gettext_lazy("Another program, such as “agentic worker”, has the database open; stop it first.")
# All else in the data folder is saved.
LEFT_OUT = {
    *(".env", "token", "secret-key"),
    *("worktrees", "clones", "backups"),
    *("server.json", "server.log", "server.log.1", "starting.lock", "api-url", "host-id", "updates.json"),
    *("bin", "locks", "exchanges", "uploads", "sandboxes", "demo"),
}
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


def folder() -> Path:
    return settings.DATA_DIR / "backups"


def stamped(name: str, suffix: str) -> Path:
    stem, number = f"{name}-{timezone.localtime():%Y%m%d-%H%M%S}", 1
    path = folder() / f"{stem}{suffix}"
    while path.exists():
        path = folder() / f"{stem}_{(number := number + 1)}{suffix}"
    return path


def describe(path: Path) -> dict[str, object]:
    facts = path.stat()
    made = datetime.fromtimestamp(facts.st_mtime, UTC)
    return {"name": path.name, "path": str(path), "size": facts.st_size, "created_at": made}


def kept() -> list[Path]:
    """Newest first."""
    found = [path for pattern in ("*.zip", "*.sqlite3") for path in folder().glob(pattern)]
    return sorted(found, key=lambda path: path.stat().st_mtime, reverse=True)


def copy_database(to: Path) -> None:
    """As of one moment. Writers go on meanwhile. It is a SQLite file, whichever database the home has."""
    if _is_postgres():
        with copying.opened(configuration.sqlite(to)) as file:
            copying.copy(DEFAULT_DB_ALIAS, file)
    with closing(sqlite3.connect(to)) as copy:
        if not _is_postgres():
            with closing(_open(_live())) as live:
                live.backup(copy)
        copy.execute("PRAGMA journal_mode=DELETE")


def back_up(typed: str = "") -> dict[str, object]:
    if not (copying.is_in_use(DEFAULT_DB_ALIAS) if _is_postgres() else _live().exists()):
        raise Refused(
            _("%(folder)s has no database yet, so there is nothing to back up.") % {"folder": settings.DATA_DIR}
        )
    usual = stamped("agentic", ".zip")
    path = file_at(typed, usual.name) if typed else usual
    require_not_ours(path)
    if path.exists() and not (path.is_file() and DATABASE in (names_in_archive(path) or ())):
        raise Refused(_("%(path)s is there already, and is no backup; pick another name.") % {"path": path})
    try:
        return describe(_archive(path))
    except (sqlite3.Error, DatabaseError) as error:
        raise Refused(_("The database cannot be copied (%(cause)s).") % {"cause": error}) from None


def restore(typed: str) -> dict[str, object]:
    """The caller holds the data folder. It is checked whole before anything is replaced."""
    path = full_path(typed)
    with writing(settings.DATA_DIR), tempfile.TemporaryDirectory(dir=settings.DATA_DIR, prefix=".draft-") as draft:
        unpacked = Path(draft)
        with _refusing_damage(path):
            _unpack(path, unpacked)
            with closing(_open(unpacked / DATABASE)) as database:
                if (verdict := database.execute("PRAGMA integrity_check(1)").fetchone()[0]) != "ok":
                    raise sqlite3.DatabaseError(verdict)
                require_known(database, path)
                count = database.execute("SELECT COUNT(*) FROM tasks_task WHERE deleted_at IS NULL").fetchone()[0]
                _stop_work(database)
        earlier = (_load_into_postgres if _is_postgres() else _set_aside)(unpacked / DATABASE)
        for file in [each for each in _files_in(unpacked) if each.name != DATABASE or each.parent != unpacked]:
            (target := settings.DATA_DIR / file.relative_to(unpacked)).parent.mkdir(parents=True, exist_ok=True)
            file.replace(target)
        if not _is_postgres():
            (unpacked / DATABASE).replace(_live())
    return {"restored": str(path), "tasks": count, "before": earlier and str(earlier)}


def require_known(database: sqlite3.Connection, path: Path) -> None:
    from agentic_site.server.prepare import unknown_migration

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


def _load_into_postgres(restored: Path) -> Path | None:
    """Returns the backup of what it replaces."""
    others = (
        "SELECT 1 FROM pg_stat_activity WHERE datname = current_database() AND application_name = 'agentic' OFFSET 1"
    )
    with connection.cursor() as cursor:
        if cursor.execute(others).fetchone():
            raise Refused(IN_USE)
    earlier = _archive(stamped("before-restore", ".zip")) if copying.is_in_use(DEFAULT_DB_ALIAS) else None
    with copying.opened(configuration.sqlite(restored)) as file:
        copying.copy(file, DEFAULT_DB_ALIAS, replace=bool(earlier))
    return earlier


def _live() -> Path:
    return Path(str(settings.DATABASES["default"]["NAME"]))


def _open(path: Path) -> sqlite3.Connection:
    return sqlite3.connect(f"{path.as_uri()}?mode=rw", uri=True)


def _archive(path: Path) -> Path:
    with (
        replacing(path) as draft,
        zipfile.ZipFile(draft, "w", zipfile.ZIP_DEFLATED, compresslevel=1, strict_timestamps=False) as archive,
    ):
        copy_database(copy := draft.with_name(f"{draft.name}.database"))
        archive.write(copy, DATABASE)
        for file in _files_in(settings.DATA_DIR):
            if (
                file != path
                and not file.is_relative_to(draft.parent)
                and not file.name.startswith((DATABASE, _live().name))
            ):
                with suppress(FileNotFoundError):
                    archive.write(file, file.relative_to(settings.DATA_DIR))
    return path


def _files_in(root: Path) -> list[Path]:
    tops = [each for each in root.iterdir() if each.name not in LEFT_OUT and not each.name.startswith(".draft-")]
    found = [file for top in tops for file in ([top] if not top.is_dir() or top.is_symlink() else top.rglob("*"))]
    return sorted(each for each in found if each.is_file() and not each.is_symlink())


@contextmanager
def _refusing_damage(path: Path) -> Iterator[None]:
    try:
        yield
    except (sqlite3.Error, zipfile.BadZipFile, zlib.error, KeyError, EOFError) as error:
        raise Invalid(
            _("%(path)s is no backup of Agentic, or is damaged (%(cause)s); nothing was changed.")
            % {"path": path, "cause": str(error).strip('"')}
        ) from None


def _unpack(path: Path, to: Path) -> None:
    """An archive, or a bare database such as those from before an upgrade."""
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
        return
    with zipfile.ZipFile(path) as archive:
        archive.getinfo(DATABASE)
        if sum(each.file_size for each in archive.infolist()) > shutil.disk_usage(to).free:
            raise Refused(_("The disk has no room to unpack %(path)s; nothing was changed.") % {"path": path})
        for member in archive.infolist():
            os.chmod(
                archive.extract(member, to), 0o700 if member.external_attr >> 16 & 0o100 or member.is_dir() else 0o600
            )


def _stop_work(database: sqlite3.Connection) -> None:
    """In SQL, as the backup may be from before later migrations."""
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
    """Save what is about to be replaced, and leave no log of it that SQLite would apply to the new database."""
    if not _live().exists():
        earlier = None
    else:
        try:
            with closing(_open(_live())) as live:
                require_sole_user(live)
                last_ids = live.execute("SELECT name, seq FROM sqlite_sequence").fetchall()
            earlier = _archive(stamped("before-restore", ".zip"))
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
    """Branches, folders and checkpoints are named after ids, so none is given out twice."""
    with closing(_open(restored)) as database, database:
        merged = dict(database.execute("SELECT name, seq FROM sqlite_sequence").fetchall())
        merged |= {name: max(last, merged.get(name, 0)) for name, last in last_ids}
        database.execute("DELETE FROM sqlite_sequence")
        database.executemany("INSERT INTO sqlite_sequence (name, seq) VALUES (?, ?)", merged.items())
