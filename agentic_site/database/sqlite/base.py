"""SQLite, with writers that wait in line.

Left to itself a waiting writer sleeps ever longer between tries, so newcomers overtake it for seconds.
"""

import sqlite3
import time
from collections.abc import Callable

from django.db import DEFAULT_DB_ALIAS, OperationalError
from django.db.backends.sqlite3 import base
from django.utils.translation import gettext as _

from tasks.lib.errors import DatabaseLocked
from tasks.lib.locks import locked

# The longest that a try for the lock sleeps.
TRY_MILLISECONDS = 1
# After this long a writer leaves the line and waits by itself, so that those behind it can keep their own deadlines.
SECONDS_IN_LINE = 5


class DatabaseWrapper(base.DatabaseWrapper):
    def __init__(self, settings_dict: dict[str, object], alias: str = DEFAULT_DB_ALIAS) -> None:
        super().__init__(settings_dict, alias)
        self.execute_wrappers.append(_naming_the_lock)

    def _start_transaction_under_autocommit(self) -> None:
        timeout, start = self.settings_dict["OPTIONS"]["timeout"], time.monotonic()
        try:
            with self.wrap_database_errors:
                with locked("next-writer"):
                    self._wait_at_most(TRY_MILLISECONDS)
                    while time.monotonic() < start + min(SECONDS_IN_LINE, timeout):
                        if self._begin():
                            return
                self._wait_at_most((start + timeout - time.monotonic()) * 1000)
                if not self._begin():
                    raise _locked()
        finally:
            self._wait_at_most(timeout * 1000)

    def _wait_at_most(self, milliseconds: float) -> None:
        self.connection.execute(f"PRAGMA busy_timeout={int(milliseconds)}")

    def _begin(self) -> bool:
        try:
            self.connection.execute("BEGIN IMMEDIATE")
        except sqlite3.OperationalError as error:
            if not _is_busy(error):
                raise
            return False
        return True


def _naming_the_lock(execute: Callable[..., object], *statement: object) -> object:
    """Turn "database is locked" into DatabaseLocked, for a write outside a transaction."""
    try:
        return execute(*statement)
    except OperationalError as error:
        if _is_busy(error.__cause__):
            raise _locked() from error
        raise


def _is_busy(error: BaseException | None) -> bool:
    return getattr(error, "sqlite_errorname", "").startswith("SQLITE_BUSY")


def _locked() -> DatabaseLocked:
    return DatabaseLocked(
        _("The database is locked, so this was not saved; close the program that is writing to it, and try again.")
    )
