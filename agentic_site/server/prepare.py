"""Makes the data folder ready to serve: checks the set-up, then backs up and migrates."""

# ruff: noqa: PLC0415 - the apps are imported only once they are known to be ours, and Django is set up
import contextlib
import gc
import os
import sqlite3
from difflib import get_close_matches
from importlib import import_module
from pathlib import Path

import django
from django.apps import apps
from django.conf import settings
from django.core.management import call_command
from django.db import DatabaseError, connection, transaction
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.recorder import MigrationRecorder

from agentic_site.config.environment import StartupError
from agentic_site.database.configuration import FILE_NAME, VARIABLE, name_of
from agentic_site.database.migration_state import unknown_migration
from agentic_site.server.supervisor import say

BACKUPS_KEPT = 10
# Checking a larger database would slow each start. The daily backup checks it.
MOST_BYTES_CHECKED = 100_000_000
ACROSS_HOSTS = [f"AGENTIC_{name}" for name in ("DATABASE_URL", "QUEUE_URL", "SHARED_SECRET", "HOST_NAME", "HOME_URL")]


def prepare() -> None:
    _require_own_apps()
    django.setup()
    from agentic_site.import_export import backups
    from agentic_site.import_export.imports.publish import finish_interrupted
    from agentic_site.server import membership
    from agents.worktrees.root_folder import link_worktree_folder
    from tasks.lib import disk
    from tasks.lib.errors import Refused
    from tasks.lib.locks import locked

    check_options()
    membership.check_queue()
    try:
        if settings.IS_AWAY:
            membership.join()
            return
        _require_usable_database()
        with locked("migrate"):
            membership.require_home()
            _migrate()
        membership.become_home()
        link_worktree_folder()
        finish_interrupted()
    except Refused as refusal:
        raise StartupError(str(refusal)) from None
    except DatabaseError as error:
        if full := disk.behind(error):
            raise StartupError(str(full)) from None
        cause = str(error).partition("\n")[0]
        if connection.vendor == "postgresql":
            raise StartupError(f"The database {name_of(connection.settings_dict)} cannot be used: {cause}") from None
        advice = f" {backups.way_back()}" if _may_be_damage(error) else ""
        raise StartupError(f"The database in {settings.DATA_DIR} cannot be used ({cause}).{advice}") from None


def _may_be_damage(error: DatabaseError) -> bool:
    """Tell whether a backup could mend the error. It mends neither a lock nor a full disk."""
    return not getattr(error.__cause__, "sqlite_errorname", "").startswith(("SQLITE_BUSY", "SQLITE_FULL"))


def _warn_of_lost_data() -> None:
    """Say how to restore a backup if the database is gone, or is damaged in a part that starting does not read."""
    from agentic_site.import_export import backups

    file = settings.DATA_DIR / FILE_NAME
    if not MigrationRecorder(connection).has_table():
        if backups.kept():
            say(f"The database is missing or empty, so Agentic starts with a new one. {backups.way_back()}")
    elif file.exists() and file.stat().st_size <= MOST_BYTES_CHECKED:
        try:
            backups.require_intact(file, "quick_check")
        except sqlite3.DatabaseError as error:
            if backups.is_damage(error):
                say(f"The database in {settings.DATA_DIR} is damaged ({error}). {backups.way_back()}")


def check_options() -> None:
    from items.net import credentials
    from tasks.lib.errors import Invalid
    from tasks.lib.options import OPTIONS

    try:
        for option in OPTIONS.values():
            option.check(option.configured, option.variable)
    except Invalid as error:
        raise StartupError(str(error)) from None
    known = [
        *(option.variable for option in OPTIONS.values()),
        "AGENTIC_TOKEN",
        "AGENTIC_ALLOWED_HOSTS",
        "AGENTIC_HOTKEY",
    ]
    known += [*credentials.VARIABLES, *ACROSS_HOSTS, "AGENTIC_PUBLIC_URL", "AGENTIC_TRUSTED_PROXIES"]
    for name in settings.ENVIRONMENT.keys() - os.environ.keys() - set(known):
        if name.upper().startswith("AGENTIC"):
            meant = "".join(f"; did you mean {each}?" for each in get_close_matches(name.upper(), known, 1, 0.85))
            raise StartupError(f"{name} in {settings.DATA_DIR / '.env'} is no setting of that file{meant or '.'}")


def _require_own_apps() -> None:
    """Refuse to start if another project's package named `agents` or `tasks` has overwritten or shadows ours."""
    for name in ("agents", "tasks"):
        package = import_module(name)
        if Path(package.__file__ or "").resolve().parents[1] != settings.PACKAGE.parent or not hasattr(
            package, "IS_AGENTIC"
        ):
            raise StartupError(
                f"Another package has taken the name “{name}” ({package.__file__}); "
                "install Agentic by itself, with pipx or “uv tool install”."
            )


def _require_usable_database() -> None:
    if connection.vendor == "sqlite":
        _require_full_text_search()
        _warn_of_lost_data()
    elif (settings.DATA_DIR / FILE_NAME).exists() and not MigrationRecorder(connection).has_table():
        raise StartupError(
            f"{VARIABLE} names an empty database, and this home’s data is still in {FILE_NAME}; "
            "run “agentic database move”."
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
    if unknown := unknown_migration(applied):
        raise StartupError(
            f"A newer Agentic has used {settings.DATA_DIR} (migration {unknown}); "
            "upgrade, or set AGENTIC_DATA_DIR to another folder."
        )
    if executor.migration_plan(executor.loader.graph.leaf_nodes()):
        if applied:
            _back_up()
        # All migrations share a transaction. Django records some only after their own, and a kill may come between.
        with connection.constraint_checks_disabled(), transaction.atomic():
            call_command("migrate", verbosity=0)
            # Queued messages name the old version's functions. Whatever waits is offered again from its row.
            apps.get_model("django_q", "OrmQ").objects.all().delete()


def _back_up() -> None:
    from agentic_site.import_export import backups
    from tasks.lib.errors import Refused
    from tasks.lib.files import replacing

    try:
        with replacing(backups.stamped("before-migration", ".sqlite3")) as draft:
            backups.copy_database(draft)
    except (Refused, sqlite3.Error, DatabaseError) as error:
        raise StartupError(f"The upgrade needs a backup first, and has changed nothing: {error}") from None
    for old in sorted(backups.folder().glob("before-migration-*.sqlite3"))[:-BACKUPS_KEPT]:
        old.unlink()


if __name__ == "__main__":
    gc.disable()  # Collecting takes a fifth of the time of the imports, and this process is soon over.
    prepare()
