"""Chooses where django-q2's messages go. A short job's stays in the database, with the write that sends it."""

import contextlib
import os
import select
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING

from django.conf import settings
from django.db import transaction
from django_q.brokers import Broker
from django_q.brokers.orm import ORM
from django_q.conf import Conf

if TYPE_CHECKING:
    import redis


def broker_for(list_key: str) -> Broker:
    if list_key == "jobs":
        return ORM(list_key)
    return _redis_broker()(list_key) if settings.QUEUE_URL else WakingORM(list_key)


class WakingORM(ORM):
    """The database's queue, with a named pipe that wakes this machine's reader before its next look is due."""

    _pipe: int | None = None

    def enqueue(self, task: str) -> int:
        message_id = super().enqueue(task)
        transaction.on_commit(_wake_reader, robust=True)
        return message_id

    def dequeue(self) -> list[tuple[int, str]] | None:
        if self._pipe is None:
            _pipe_path().parent.mkdir(exist_ok=True)
            with contextlib.suppress(FileExistsError):
                os.mkfifo(_pipe_path(), 0o600)
            self._pipe = os.open(_pipe_path(), os.O_RDWR | os.O_NONBLOCK)
        if self.queue_size():
            return super().dequeue()
        if select.select([self._pipe], [], [], Conf.POLL)[0]:
            with contextlib.suppress(BlockingIOError):  # Another worker's reader was first.
                os.read(self._pipe, 4096)
        return None


def _wake_reader() -> None:
    with contextlib.suppress(OSError), open(os.open(_pipe_path(), os.O_WRONLY | os.O_NONBLOCK), "wb", 0) as pipe:
        pipe.write(b".")


def _pipe_path() -> Path:
    return settings.DATA_DIR / "locks" / "runs-queue"


@cache
def redis_client() -> "redis.Redis":
    import redis  # noqa: PLC0415 - an optional extra

    return redis.from_url(settings.QUEUE_URL, socket_connect_timeout=2, socket_timeout=5)


@cache
def _redis_broker() -> type[Broker]:
    from django_q.brokers.redis_broker import Redis  # noqa: PLC0415 - an optional extra

    class AfterCommit(Redis):
        @staticmethod
        def get_connection(list_key: str = "") -> "redis.Redis":
            return redis_client()

        def enqueue(self, task: str) -> None:
            """Send the message after the commit. If it is lost, its row still waits, and so it is sent again."""
            send = partial(super().enqueue, task)
            transaction.on_commit(lambda: send(), robust=True)

    return AfterCommit
