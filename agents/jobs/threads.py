"""Long jobs mostly wait, so a worker process hosts a few, a thread each. A process for each would cost 15 MB."""

import logging
import threading

from django.db import connection
from django.utils.module_loading import import_string
from django.utils.translation import activate, get_language

from tasks.lib import disk

logger = logging.getLogger(__name__)


def start(executor: str, *arguments: int) -> None:
    """The django-q2 job. A worker that has taken its share of these exits when the last one has ended."""
    threading.Thread(target=_execute, args=[get_language(), executor, *arguments], daemon=False).start()


def _execute(language: str, executor: str, *arguments: int) -> None:
    activate(language)
    try:
        import_string(executor)(*arguments)
    except Exception as error:  # Its lease now lapses, and it is recovered as after a crash.
        logger.exception("%s%s failed. %s", executor, arguments, disk.behind(error) or "")
    finally:
        connection.close()
