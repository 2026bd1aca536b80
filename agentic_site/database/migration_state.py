"""Tells whether a database was migrated by a newer version than this one."""

from collections.abc import Iterable

from django.db.migrations.loader import MigrationLoader


def unknown_migration(applied: Iterable[tuple[str, str]]) -> str:
    """Return the first applied migration that this version lacks, or ""."""
    return ".".join(min(set(applied) - set(MigrationLoader(None).disk_migrations), default=()))
