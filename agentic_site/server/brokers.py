"""Chooses where django-q2's messages go. A short job's stays in the database, with the write that sends it."""

from functools import cache, partial
from typing import TYPE_CHECKING

from django.conf import settings
from django.db import transaction
from django_q.brokers import Broker
from django_q.brokers.orm import ORM
from django_q.conf import Conf

from tasks.lib.doorbell import Doorbell, ring

if TYPE_CHECKING:
    import redis

DOORBELL = "runs-queue"


def broker_for(list_key: str) -> Broker:
    if list_key == "jobs":
        return ORM(list_key)
    return _redis_broker()(list_key) if settings.QUEUE_URL else WakingORM(list_key)


class WakingORM(ORM):
    """The database's queue, with a named pipe that wakes this machine's reader before its next look is due."""

    _doorbell: Doorbell | None = None

    def enqueue(self, task: str) -> int:
        message_id = super().enqueue(task)
        ring(DOORBELL)
        return message_id

    def dequeue(self) -> list[tuple[int, str]] | None:
        self._doorbell = self._doorbell or Doorbell(DOORBELL)
        if self.queue_size():
            return super().dequeue()
        self._doorbell.wait(Conf.POLL)
        return None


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
