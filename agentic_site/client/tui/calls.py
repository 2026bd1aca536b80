"""Calling the blocking API client without holding up the screen."""

import asyncio
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import ParamSpec, TypeVar

P = ParamSpec("P")
T = TypeVar("T")


def call(function: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> asyncio.Future[T]:
    """Call a function in a daemon thread. An executor's are joined at exit, so a silent server would hold up `q`."""
    future: Future[T] = Future()
    future.set_running_or_notify_cancel()

    def work() -> None:
        try:
            future.set_result(function(*args, **kwargs))
        except Exception as error:
            future.set_exception(error)

    waiting = asyncio.wrap_future(future)
    threading.Thread(target=work, daemon=True).start()
    return waiting
