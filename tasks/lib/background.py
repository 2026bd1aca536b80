"""Background work: handing a function to a worker, and calling one at an interval.

A message is only a hint, and may be lost or come twice. So a function that is enqueued finds its work in the database.
"""

import logging
import math
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from enum import Flag, auto
from typing import TypeVar

from django.db import connection, transaction
from django.utils import timezone
from django.utils.module_loading import import_string
from django.utils.translation import activate, get_language
from django_q.models import OrmQ
from django_q.tasks import async_task

from tasks.lib import disk

logger = logging.getLogger(__name__)

# The two clusters, and their queues. Long work has its own, so that it never delays a short job.
SHORT, LONG = "jobs", "runs"
# The usual interval of each cluster's periodic work. `EACH_TURN` stands for it.
TURN_SECONDS = {SHORT: 2, LONG: 1}
EACH_TURN = None

F = TypeVar("F", bound=Callable[[], bool | None])


class Hosts(Flag):
    """Where periodic work runs: at the home, which has the server, or on the hosts that have only a worker."""

    HOME = auto()
    AWAY = auto()
    ALL = HOME | AWAY


def enqueue(function: Callable[..., object], *arguments: int | str | None) -> None:
    """Have a worker call the function soon. In a transaction, the message is sent only if that commits."""
    with transaction.atomic(savepoint=False):
        async_task(path_of(function), *arguments, cluster=SHORT)


def enqueue_long(function: Callable[..., object], *arguments: int | str, queue: str = LONG) -> None:
    """Have a worker call the function in a thread. Long jobs mostly wait, so a worker process hosts a few."""
    async_task(path_of(_start_thread), path_of(function), *arguments, cluster=queue)


def drop_taken_messages(queue: str) -> None:
    """Delete the messages that workers have taken. A dead worker's would stay locked for good."""
    OrmQ.objects.filter(key=queue, lock__gt=timezone.now()).delete()


def path_of(function: Callable[..., object]) -> str:
    return f"{function.__module__}.{function.__name__}"


@dataclass
class Periodic:
    function: Callable[[], bool | None]
    seconds: float | Callable[[], float]
    cluster: str
    hosts: Hosts
    due_at: float
    called_at: float = -math.inf


PERIODIC: list[Periodic] = []


def every(
    seconds: float | Callable[[], float] | None, cluster: str = SHORT, on: Hosts = Hosts.ALL, first_after: float = 0
) -> Callable[[F], F]:
    """Declare that a cluster's loop calls the function at this interval. An interval of 0 turns it off.

    The function must be quick: it looks whether there is work, and enqueues that. Or it does a slice of the work, and
    returns True to be called again at once. Functions of one interval are called in the order of their declaration.
    """

    def declare(function: F) -> F:
        interval = TURN_SECONDS[cluster] if seconds is EACH_TURN else seconds
        PERIODIC.append(Periodic(function, interval, cluster, on, time.monotonic() + first_after))
        return function

    return declare


def call_due(cluster: str, host: Hosts = Hosts.HOME) -> float:
    """Call the cluster's periodic functions whose time has come, and return the seconds until the next is due."""
    now, declared = time.monotonic(), [each for each in PERIODIC if each.cluster == cluster and host in each.hosts]
    for each in [each for each in declared if each.due_at <= now]:
        each.due_at = now + TURN_SECONDS[cluster]
        try:
            _call_if_due(each, now)
        except Exception:  # The other functions, and the jobs under way, must go on.
            logger.exception("%s missed a turn", path_of(each.function))
    return max(min((each.due_at for each in declared), default=math.inf) - time.monotonic(), 0)


def _call_if_due(periodic: Periodic, now: float) -> None:
    """Call the function. An interval that is a setting is read again each turn, so that a change holds at once."""
    if not (seconds := periodic.seconds() if callable(periodic.seconds) else periodic.seconds):
        return
    if is_due := now >= periodic.called_at + seconds:
        periodic.called_at = now
    next_call = periodic.called_at + seconds
    periodic.due_at = min(next_call, periodic.due_at) if callable(periodic.seconds) else next_call
    if is_due and periodic.function():
        periodic.due_at, periodic.called_at = now, -math.inf


def _start_thread(path: str, *arguments: int | str) -> None:
    """Call the function in a new thread. The worker does not exit until that has ended."""
    threading.Thread(target=_call, args=[get_language(), path, *arguments], daemon=False).start()


def _call(language: str, path: str, *arguments: int | str) -> None:
    activate(language)
    try:
        import_string(path)(*arguments)
    except Exception as error:  # A job's lease now lapses, and it is recovered as after a crash.
        logger.exception("%s%s failed. %s", path, arguments, disk.behind(error) or "")
    finally:
        connection.close()
