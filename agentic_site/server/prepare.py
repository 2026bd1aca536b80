"""Makes the data folder ready to serve: checks the set-up, then backs up and migrates."""

import contextlib
import os
import sqlite3
from difflib import get_close_matches
from importlib import import_module
from pathlib import Path

import django
from django.conf import settings
from django.core.management import call_command
from django.db import DatabaseError, connection
from django.db.migrations.executor import MigrationExecutor
from django.utils import timezone

from agentic_site.environment import StartupError

BACKUPS_KEPT = 10


def prepare() -> None:
    _require_own_apps()
    django.setup()
    from tasks.locks import locked

    check_options()
    _require_full_text_search()
    try:
        with locked("migrate"):
            _migrate()
    except DatabaseError as error:
        raise StartupError(
            f"The database in {settings.DATA_DIR} cannot be used ({error}); its backups folder has earlier copies."
        ) from None


def check_options() -> None:
    from items.net import credentials
    from tasks.errors import Invalid
    from tasks.options import OPTIONS

    try:
        for option in OPTIONS.values():
            option.check(option.configured, option.variable)
    except Invalid as error:
        raise StartupError(str(error)) from None
    known = [*(option.variable for option in OPTIONS.values()), "AGENTIC_TOKEN", "AGENTIC_ALLOWED_HOSTS"]
    known += credentials.VARIABLES
    for name in settings.ENVIRONMENT.keys() - os.environ.keys() - set(known):
        if name.upper().startswith("AGENTIC"):
            meant = "".join(f"; did you mean {each}?" for each in get_close_matches(name.upper(), known, 1, 0.85))
            raise StartupError(f"{name} in {settings.DATA_DIR / '.env'} is no setting of that file{meant or '.'}")


def _require_own_apps() -> None:
    """Other projects also ship a package named `agents` or `tasks`, and would overwrite or shadow ours."""
    for name in ("agents", "tasks"):
        package = import_module(name)
        if Path(package.__file__ or "").resolve().parents[1] != settings.PACKAGE.parent or not hasattr(
            package, "IS_AGENTIC"
        ):
            raise StartupError(
                f"Another package has taken the name “{name}” ({package.__file__}); "
                "install Agentic by itself, with pipx or “uv tool install”."
            )


def _require_full_text_search() -> None:
    try:
        with contextlib.closing(sqlite3.connect(":memory:")) as trial:
            trial.execute("CREATE VIRTUAL TABLE trial USING fts5(text, tokenize='trigram')")
            trial.execute("WITH trial AS MATERIALIZED (SELECT 1) SELECT * FROM trial")
    except sqlite3.OperationalError:
        raise StartupError(
            f"This Python has SQLite {sqlite3.sqlite_version}; "
            "Agentic needs 3.35 or newer with FTS5, so use a newer Python."
        ) from None


def _migrate() -> None:
    executor = MigrationExecutor(connection)
    applied = executor.loader.applied_migrations
    if unknown := sorted(set(applied) - set(executor.loader.disk_migrations)):
        raise StartupError(
            f"A newer Agentic has used {settings.DATA_DIR} (migration {'.'.join(unknown[0])}); "
            "upgrade, or set AGENTIC_DATA_DIR to another folder."
        )
    if executor.migration_plan(executor.loader.graph.leaf_nodes()):
        if applied:
            _back_up()
        call_command("migrate", verbosity=0)


def _back_up() -> None:
    folder = settings.DATA_DIR / "backups"
    folder.mkdir(exist_ok=True)
    with contextlib.closing(
        sqlite3.connect(folder / f"before-migration-{timezone.now():%Y%m%d-%H%M%S}.sqlite3")
    ) as copy:
        connection.connection.backup(copy)
    for old in sorted(folder.glob("before-migration-*.sqlite3"))[:-BACKUPS_KEPT]:
        old.unlink()


if __name__ == "__main__":
    prepare()
