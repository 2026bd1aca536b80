"""SQLite, with writers that wait in line.

Left to itself a waiting writer sleeps ever longer between tries, so newcomers overtake it for seconds.
"""

import sqlite3
import time

from django.db.backends.sqlite3 import base

from tasks.locks import locked

# One try sleeps for this long at most.
TRY_MILLISECONDS = 1


class DatabaseWrapper(base.DatabaseWrapper):
    def _start_transaction_under_autocommit(self) -> None:
        timeout = self.settings_dict["OPTIONS"]["timeout"]
        deadline = time.monotonic() + timeout
        self.connection.execute(f"PRAGMA busy_timeout={TRY_MILLISECONDS}")
        try:
            with self.wrap_database_errors, locked("next-writer"):
                while not self._begin(is_last_try=time.monotonic() > deadline):
                    pass
        finally:
            self.connection.execute(f"PRAGMA busy_timeout={timeout * 1000}")

    def _begin(self, is_last_try: bool) -> bool:
        try:
            self.connection.execute("BEGIN IMMEDIATE")
        except sqlite3.OperationalError as error:
            if is_last_try or not error.sqlite_errorname.startswith("SQLITE_BUSY"):
                raise
            return False
        return True
