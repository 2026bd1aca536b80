"""Copies a whole database into another, between SQLite and PostgreSQL in either direction."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from uuid import uuid4

from django.db import DEFAULT_DB_ALIAS, connections, models, transaction
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.recorder import MigrationRecorder
from django.db.models.functions import Cast
from django.utils.translation import gettext as _

from agentic_site.database import sequences
from agentic_site.database.configuration import Database
from tasks.lib.errors import Refused
from tasks.lib.transactions import one_moment
from tasks.search.tables import table_of

BATCH = 1000
SEARCH_TABLE = "search_text"


@contextmanager
def opened(database: Database) -> Iterator[str]:
    """Yield a temporary alias for the database with these settings."""
    alias = uuid4().hex
    connections.settings[alias] = connections.configure_settings({DEFAULT_DB_ALIAS: database})[DEFAULT_DB_ALIAS]
    try:
        yield alias
    finally:
        connections[alias].close()
        del connections[alias], connections.settings[alias]


def is_in_use(alias: str) -> bool:
    return MigrationRecorder(connections[alias]).has_table()


def copy(source: str, target: str, replace: bool = False) -> dict[str, int]:
    """Copy everything or nothing, as of one moment and at the source's version. Return each table's row count."""
    database = connections[target]
    with one_moment(source), database.constraint_checks_disabled(), transaction.atomic(target):
        applied, tables = _schema_of(source)
        used_ids = _drop_tables(target) if replace else {}
        executor = MigrationExecutor(database)
        executor.migrate([], [(executor.loader.graph.nodes[key], False) for key in applied])
        if database.vendor == "postgresql":
            database.cursor().execute("SET CONSTRAINTS ALL DEFERRED")  # Migrating has made some immediate.
        for model in tables:  # What the migrations have put there.
            database.cursor().execute(f"DELETE FROM {database.ops.quote_name(model._meta.db_table)}")
        for model in tables:
            _copy_rows(model, source, target)
            if model._meta.auto_field:
                table = model._meta.db_table
                last = max(sequences.last_id(connections[source], table), used_ids.get(table, 0))
                sequences.skip_to(database, table, last)
        with connections[source].chunked_cursor() as texts, database.cursor() as cursor:
            texts.execute(f"SELECT rowid, title, body FROM {SEARCH_TABLE}")
            while batch := texts.fetchmany(BATCH):
                table_of(database).store(cursor, batch)
        names = [*(model._meta.db_table for model in tables), SEARCH_TABLE]
        counts = {name: _count(source, name) for name in names}
        if wrong := [name for name in names if _count(target, name) != counts[name]]:
            raise Refused(_("The copy lacks rows of %(tables)s; nothing was changed.") % {"tables": ", ".join(wrong)})
    return counts


def _schema_of(alias: str) -> tuple[list[tuple[str, str]], list[type[models.Model]]]:
    """Return a database's applied migrations in order, and the models that they give."""
    executor = MigrationExecutor(connections[alias])
    loader = executor.loader
    plan = executor.migration_plan(loader.graph.leaf_nodes(), clean_start=True)
    applied = [key for each, _backwards in plan if (key := (each.app_label, each.name)) in loader.applied_migrations]
    found = loader.project_state(applied).apps.get_models(include_auto_created=True)
    return applied, [each for each in found if not each._meta.proxy]


def _drop_tables(alias: str) -> dict[str, int]:
    """Drop the tables, and return the last id of each. Branches and folders are named after ids, so none is reused."""
    database, tables = connections[alias], _schema_of(alias)[1]
    used = {
        name: sequences.last_id(database, name)
        for name in (each._meta.db_table for each in tables if each._meta.auto_field)
    }
    names = [*(each._meta.db_table for each in tables), SEARCH_TABLE, "django_migrations"]
    with database.cursor() as cursor:
        cursor.execute(f"DROP TABLE IF EXISTS {', '.join(map(database.ops.quote_name, names))}")
    return used


def _copy_rows(model: type[models.Model], source: str, target: str) -> None:
    database, quoted = connections[target], connections[target].ops.quote_name
    fields = [each for each in model._meta.local_concrete_fields if not each.generated]
    # JSON is copied as text, unparsed.
    kinds = [models.TextField() if isinstance(each, models.JSONField) else each for each in fields]
    columns = [
        each.attname if kind is each else Cast(each.attname, kind) for each, kind in zip(fields, kinds, strict=True)
    ]
    rows = model._base_manager.using(source).order_by().values_list(*columns).iterator(BATCH)
    names, slots = ", ".join(quoted(each.column) for each in fields), ", ".join(["%s"] * len(fields))
    with database.cursor() as cursor:
        while batch := list(islice(rows, BATCH)):
            values = [
                [kind.get_db_prep_save(value, database) for kind, value in zip(kinds, row, strict=True)]
                for row in batch
            ]
            cursor.executemany(f"INSERT INTO {quoted(model._meta.db_table)} ({names}) VALUES ({slots})", values)


def _count(alias: str, table: str) -> int:
    with connections[alias].cursor() as cursor:
        return cursor.execute(f'SELECT COUNT(*) FROM "{table}"').fetchone()[0]
