"""Two exceptions to the rule that a transaction waits for its turn among all writers."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from django.db import DEFAULT_DB_ALIAS, connections

# PostgreSQL announces each commit here.
CHANNEL = "agentic"

_is_out_of_line = ContextVar("is_out_of_line", default=False)
is_out_of_line = _is_out_of_line.get


@contextmanager
def out_of_line() -> Iterator[None]:
    """For a job's frequent writes to its own rows, which on PostgreSQL then wait for nobody."""
    reset = _is_out_of_line.set(True)
    try:
        yield
    finally:
        _is_out_of_line.reset(reset)


@contextmanager
def one_moment(using: str = DEFAULT_DB_ALIAS) -> Iterator[None]:
    """Reads that see no later write. Unlike `atomic`, it keeps no writer waiting."""
    database = connections[using]
    begin, end = "SAVEPOINT moment", "RELEASE moment"
    if database.vendor == "postgresql" and not database.in_atomic_block:
        begin, end = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY", "ROLLBACK"
    with database.cursor() as cursor:
        cursor.execute(begin)
        try:
            yield
        finally:
            cursor.execute(end)
