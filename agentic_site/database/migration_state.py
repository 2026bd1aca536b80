"""Tells whether a database was migrated by a newer version than this one."""

from collections.abc import Iterable

from django.db.migrations.loader import MigrationLoader


def unknown_migration(applied: Iterable[tuple[str, str]]) -> str:
    """The first that only a newer Agentic has, if there is one."""
    return ".".join(min(set(applied) - set(MigrationLoader(None).disk_migrations), default=()))
