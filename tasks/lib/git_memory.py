"""Remembers what git has said of objects, which never change. One landing asks the same questions dozens of times."""

import copy
import functools
import re
import time
from collections.abc import Callable
from typing import Concatenate, ParamSpec, TypeVar

FULL_ID = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")
MOST_ANSWERS = 32
# Not for good, since an object can be pruned.
SECONDS = 2

P = ParamSpec("P")
T = TypeVar("T")


def remembered(ask: Callable[Concatenate[str, P], T]) -> Callable[Concatenate[str, P], T]:
    """Cache a function of a folder and revisions, for calls in which each revision is a full id."""

    cached: Callable[..., T] = functools.lru_cache(MOST_ANSWERS)(lambda _period, *args, **kwargs: ask(*args, **kwargs))

    @functools.wraps(ask)
    def answer(folder: str, /, *revisions: P.args, **options: P.kwargs) -> T:
        if not all(FULL_ID.fullmatch(str(each)) for each in revisions):
            return ask(folder, *revisions, **options)
        return copy.copy(cached(time.monotonic() // SECONDS, folder, *revisions, **options))

    return answer
