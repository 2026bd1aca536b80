"""Helpers that keep one user of the database from holding up the others. Ordinary writers take turns."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

from django.db import DEFAULT_DB_ALIAS, connections, transaction
from django.db.models import Model, QuerySet

# PostgreSQL announces each commit here.
CHANNEL = "agentic"

# The topic of a commit that may concern any reader.
ANYTHING = "*"


@dataclass(frozen=True)
class Manner:
    """Whether a PostgreSQL transaction waits for its turn, and which topic its commit announces."""

    waits_its_turn: bool = True
    topic: str = ANYTHING


_manner: ContextVar[Manner | None] = ContextVar("manner", default=None)


def current_manner() -> Manner:
    return _manner.get() or Manner()


def out_of_line(topic: str = "") -> AbstractContextManager[None]:
    """Let a job's frequent writes to its own rows skip the writers' queue, and announce only `topic`.

    With no topic they are heartbeats, which do not wait for the disk either.
    """
    return _writing(Manner(waits_its_turn=False, topic=topic))


def unannounced() -> AbstractContextManager[None]:
    """Write without waking sockets and streams. Use it for frequent writes that none of them follows."""
    return _writing(Manner(topic=""))


@contextmanager
def _writing(manner: Manner) -> Iterator[None]:
    reset = _manner.set(manner)
    try:
        yield
    finally:
        _manner.reset(reset)


def topic_of(kind: str, pk: int) -> str:
    return f"{kind} {int(pk)}"


@contextmanager
def one_moment(using: str = DEFAULT_DB_ALIAS) -> Iterator[None]:
    """Make the block's reads see no later write. Unlike `atomic`, this keeps no writer waiting."""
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


def require_no_transaction(action: str) -> None:
    """Raise if this thread is in a transaction, where slow work such as git or HTTP would hold up every writer."""
    if not connections[DEFAULT_DB_ALIAS].in_atomic_block:
        return
    try:
        # Django refuses a durable block inside any transaction but the one that wraps a test. No SQL is sent.
        with transaction.atomic(durable=True, savepoint=False):
            pass
    except RuntimeError:
        raise RuntimeError(f"{action} must not run inside a transaction; do it before or after.") from None


def give_back_connection() -> None:
    """Return the connection to the pool before a request waits, so that waiting requests cannot empty it."""
    database = connections[DEFAULT_DB_ALIAS]
    if getattr(database, "pool", None) and not database.in_atomic_block:
        database.close()


def delete_in_batches(rows: QuerySet[Model], size: int = 500) -> None:
    """Delete the rows in short transactions."""
    while ids := list(rows.values_list("pk", flat=True)[:size]):
        rows.model._default_manager.filter(pk__in=ids).only("pk").delete()
