"""Reads and advances the highest id that a table has ever given out."""

from django.db.backends.base.base import BaseDatabaseWrapper


def last_id(database: BaseDatabaseWrapper, table: str) -> int:
    statements = {
        "sqlite": "SELECT seq FROM sqlite_sequence WHERE name = %s",
        "postgresql": "SELECT pg_sequence_last_value(pg_get_serial_sequence(%s, 'id')::regclass)",
    }
    with database.cursor() as cursor:
        found = cursor.execute(statements[database.vendor], [table]).fetchone()
    return (found and found[0]) or 0


def skip_to(database: BaseDatabaseWrapper, table: str, last: int) -> None:
    """Make the table give out only ids above `last` from now on."""
    if last <= last_id(database, table):
        return
    with database.cursor() as cursor:
        if database.vendor == "sqlite":
            cursor.execute("DELETE FROM sqlite_sequence WHERE name = %s", [table])
            cursor.execute("INSERT INTO sqlite_sequence (name, seq) VALUES (%s, %s)", [table, last])
        else:
            cursor.execute("SELECT setval(pg_get_serial_sequence(%s, 'id'), %s)", [table, last])
