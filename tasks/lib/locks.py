"""Named locks between threads and processes, held on files in the data folder."""

import fcntl
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO

from django.conf import settings


@contextmanager
def locked(name: str, shared: bool = False) -> Iterator[int]:
    """Hold the named lock for the block. The kernel frees it once every process that has its descriptor is gone."""
    with _open(name) as file:
        fcntl.flock(file, fcntl.LOCK_SH if shared else fcntl.LOCK_EX)
        yield file.fileno()


@contextmanager
def locked_if_free(name: str) -> Iterator[bool]:
    """Take the lock without waiting, and yield whether that worked."""
    with _open(name) as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            is_ours = True
        except BlockingIOError:
            is_ours = False
        yield is_ours


def _open(name: str) -> IO[str]:
    (folder := settings.DATA_DIR / "locks").mkdir(exist_ok=True)
    return open(folder / name, "w")
