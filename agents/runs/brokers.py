"""Where django-q2's messages go. Those for short jobs always stay in the database, with the write that sends them."""

from functools import cache, partial
from typing import Any

from django.conf import settings
from django.db import transaction
from django_q.brokers import Broker
from django_q.brokers.orm import ORM


def broker_for(list_key: str) -> Broker:
    return _redis_broker()(list_key) if settings.QUEUE_URL and list_key != "jobs" else ORM(list_key)


@cache
def redis_client() -> Any:
    import redis

    return redis.from_url(settings.QUEUE_URL, socket_connect_timeout=2, socket_timeout=5)


@cache
def _redis_broker() -> type[Broker]:
    from django_q.brokers.redis_broker import Redis

    class AfterCommit(Redis):
        @staticmethod
        def get_connection(list_key: str = "") -> Any:
            return redis_client()

        def enqueue(self, task: str) -> None:
            """One that is lost is sent again, since its row still waits."""
            send = partial(super().enqueue, task)
            transaction.on_commit(lambda: send(), robust=True)

    return AfterCommit
