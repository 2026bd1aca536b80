"""Wakes the web process's sockets and streams when any process commits."""

import asyncio
import contextlib
import threading
import time
from collections.abc import Callable, Iterator

from django.db import connection

from tasks.lib.transactions import ANYTHING, CHANNEL

POLL_SECONDS = 0.02
# For a moment after a commit it looks more often, since an agent's words come in a stream.
QUICK_POLL_SECONDS, QUICK_FOR_SECONDS = 0.004, 0.1
RECONNECT_SECONDS = 0.3

_listeners: set[Callable[[set[str]], None]] = set()
_anyone_listens = threading.Condition()
_tailer: threading.Thread | None = None


@contextlib.contextmanager
def wakeups(cares: Callable[[set[str]], bool] = bool) -> Iterator[asyncio.Event]:
    """Yield an event that is set after each commit whose topics pass `cares`, which runs in another thread."""
    global _tailer
    loop, changed = asyncio.get_running_loop(), asyncio.Event()

    def wake(topics: set[str]) -> None:
        if cares(topics):
            loop.call_soon_threadsafe(changed.set)

    with _anyone_listens:
        _listeners.add(wake)
        _anyone_listens.notify()
        if not (_tailer and _tailer.is_alive()):
            _tailer = threading.Thread(target=_tail, name="tailer", daemon=True)
            _tailer.start()
    try:
        yield changed
    finally:
        with _anyone_listens:
            _listeners.discard(wake)


async def until(changed: asyncio.Event, at_most: float) -> None:
    """Wait for the next commit, or for `at_most` seconds."""
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(at_most):
            await changed.wait()
    changed.clear()


def _tail() -> None:
    for topics in _sqlite_commits() if connection.vendor == "sqlite" else _postgres_commits():
        with _anyone_listens:
            for wake in _listeners:
                wake(topics)


def _sqlite_commits() -> Iterator[set[str]]:
    # data_version moves when another connection commits, and this thread's connection never writes.
    connection.ensure_connection()
    seen, quick_until = None, 0.0
    while True:
        version = connection.connection.execute("PRAGMA data_version").fetchone()
        if version != seen:
            quick_until = time.monotonic() + QUICK_FOR_SECONDS
            yield {ANYTHING}
        seen = version
        with _anyone_listens:
            _anyone_listens.wait_for(lambda: _listeners)
        time.sleep(QUICK_POLL_SECONDS if time.monotonic() < quick_until else POLL_SECONDS)


def _postgres_commits() -> Iterator[set[str]]:
    """Yield the topics of PostgreSQL's commits. After connecting, wake every reader, in case one was missed."""
    import psycopg  # noqa: PLC0415 - heavy, and unused with SQLite

    while True:
        with contextlib.suppress(psycopg.Error), psycopg.connect(**connection.get_connection_params()) as listener:
            listener.autocommit = True
            listener.execute(f"LISTEN {CHANNEL}")
            yield {ANYTHING}
            while True:
                yield {each.payload for each in listener.notifies(stop_after=1)}  # All that have come meanwhile.
                time.sleep(POLL_SECONDS)
        time.sleep(RECONNECT_SECONDS)
