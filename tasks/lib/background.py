"""Background work: handing a function to a worker, and calling one at an interval.

A message is only a hint, and may be lost or come twice. So a function that is enqueued finds its work in the database.
"""

import logging
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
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
# An interval for what is looked at in every turn of a cluster's loop. Those turns are not quite even.
EACH_TURN = 0.5

F = TypeVar("F", bound=Callable[[], None])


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
    function: Callable[[], None]
    seconds: float | Callable[[], float]
    cluster: str
    due_at: float = 0.0


PERIODIC: list[Periodic] = []


def every(seconds: float | Callable[[], float], cluster: str = SHORT, first_after: float = 0) -> Callable[[F], F]:
    """Declare that a cluster's loop calls the function at this interval. An interval of 0 turns it off.

    The function must be quick. It looks whether there is work, and enqueues that.
    """

    def declare(function: F) -> F:
        PERIODIC.append(Periodic(function, seconds, cluster, time.monotonic() + first_after))
        return function

    return declare


def call_due(cluster: str) -> None:
    """Call the cluster's periodic functions whose time has come. A failure in one does not stop the others."""
    for each in [each for each in PERIODIC if each.cluster == cluster and time.monotonic() >= each.due_at]:
        try:
            if seconds := each.seconds() if callable(each.seconds) else each.seconds:
                each.due_at = time.monotonic() + seconds - EACH_TURN
                each.function()
        except Exception:
            logger.exception("%s missed a turn", path_of(each.function))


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
