"""PostgreSQL, with the guarantees of SQLite that the app is built on.

Writers take turns, so a transaction's checks still hold when it writes, and ids commit in their order.
"""

import select
import time
from collections.abc import Callable
from json import JSONEncoder
from typing import Any

import psycopg
from django.conf import settings
from django.db import DEFAULT_DB_ALIAS, OperationalError
from django.db.backends.postgresql import base, operations
from psycopg.abc import Buffer
from psycopg.pq import TransactionStatus
from psycopg.types.string import StrDumperUnknown

from agentic_site.database.configuration import Database
from tasks.lib.transactions import CHANNEL, current_manner

TAKE_A_TURN = "SET LOCAL lock_timeout = '30s'; SELECT pg_advisory_xact_lock(1)"
# A host that is cut off during its turn must not keep it.
GIVE_UP_SOON = "SET LOCAL idle_in_transaction_session_timeout = '4s'"
# A heartbeat need not survive a crash, since the next one replaces it.
NEED_NOT_LAST = "SET LOCAL synchronous_commit = off"
WRITES = ("INSERT", "UPDATE", "DELETE")
# Workers wait this long for a database server that is being restarted.
RECONNECT_SECONDS = 20
INTEGERS = ("IntegerField", "PositiveIntegerField")


class TextDumper(StrDumperUnknown):
    def dump(self, obj: str) -> Buffer | None:
        return super().dump(obj.replace("\0", "\ufffd"))  # PostgreSQL has no text with a NUL.


class DatabaseOperations(operations.DatabaseOperations):
    compiler_module = "agentic_site.database.postgres.compiler"
    integer_field_ranges = operations.DatabaseOperations.integer_field_ranges | {
        name: operations.DatabaseOperations.integer_field_ranges[name.replace("Integer", "BigInteger")]
        for name in INTEGERS
    }

    def adapt_integerfield_value(self, value: int | None, internal_type: str) -> int | None:
        return value

    def adapt_json_value(self, value: object, encoder: type[JSONEncoder] | None) -> str:
        return operations.get_json_dumps(encoder)(value)  # type: ignore[attr-defined]


class DatabaseWrapper(base.DatabaseWrapper):
    ops_class = DatabaseOperations
    # Sizes are for the validators to judge. And jsonb would lose the order of keys, such as of a step's outcomes.
    data_types = base.DatabaseWrapper.data_types | {
        **dict.fromkeys(("CharField", "SlugField", "JSONField"), "text"),
        **dict.fromkeys(INTEGERS, "bigint"),
    }

    def __init__(self, settings_dict: Database, alias: str = DEFAULT_DB_ALIAS) -> None:
        super().__init__(settings_dict, alias)
        self.execute_wrappers.append(self._execute_alone)

    def get_new_connection(self, conn_params: dict[str, object]) -> psycopg.Connection:
        deadline = time.monotonic() + (RECONNECT_SECONDS if settings.CLUSTER else 0)
        while True:
            try:
                connection = super().get_new_connection(conn_params)
            except psycopg.OperationalError:
                if time.monotonic() >= deadline:
                    raise
                time.sleep(0.2)
            else:
                connection.adapters.register_dumper(str, TextDumper)
                return connection

    def ensure_connection(self) -> None:
        """Connect. Between transactions, replace a connection that the server has dropped before it is used."""
        super().ensure_connection()
        while self.autocommit and not self.in_atomic_block and is_dropped(self.connection):
            self.connection.close()
            self.close()
            super().ensure_connection()

    def _start_transaction_under_autocommit(self) -> None:
        statements = ["BEGIN", *([GIVE_UP_SOON] if settings.IS_AWAY else []), *_prelude()]
        with self.wrap_database_errors:
            try:
                self.connection.execute("; ".join(statements))
            except psycopg.Error:
                self.connection.close()
                raise

    def _execute_alone(
        self, execute: Callable[..., psycopg.Cursor], sql: str, params: object, many: bool, context: dict[str, Any]
    ) -> psycopg.Cursor:
        is_alone = not many and isinstance(sql, str) and not self.in_atomic_block and _is_idle(self.connection)
        verb = sql.lstrip()[:6] if is_alone else ""
        if verb in WRITES:  # Sent together with the wait for its turn, so the turn lasts no round trip.
            cursor = execute("; ".join([*_prelude(), sql]), params, many, context)
            while cursor.nextset():
                pass
            return cursor
        try:
            return execute(sql, params, many, context)
        except OperationalError:
            if verb != "SELECT" or not self.connection.closed:
                raise
        self.ensure_connection()  # Reading again does no harm.
        context["cursor"].cursor = self.create_cursor()
        return execute(sql, params, many, context)


def is_dropped(connection: psycopg.Connection) -> bool:
    """Tell whether the server has ended the connection. It writes to an idle one for no other reason."""
    if connection.closed or not _is_idle(connection):
        return connection.closed
    waiting = select.poll()
    waiting.register(connection.fileno(), select.POLLIN)
    return bool(waiting.poll(0))


def _is_idle(connection: psycopg.Connection) -> bool:
    return connection.info.transaction_status == TransactionStatus.IDLE


def _prelude() -> list[str]:
    """Return the statements that open a write: waiting for its turn, and a notification that is sent on commit."""
    manner = current_manner()
    if not (manner.waits_its_turn or manner.topic):
        return [NEED_NOT_LAST]
    return [TAKE_A_TURN] * manner.waits_its_turn + [f"NOTIFY {CHANNEL}, '{manner.topic}'"] * bool(manner.topic)
