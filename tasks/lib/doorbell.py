"""Wakes a waiting process of this machine at once, through a named pipe."""

import contextlib
import os
import select
from pathlib import Path

from django.conf import settings
from django.db import transaction


class Doorbell:
    """The waiting side. A ring is only a hint, so whoever waits looks in the database afterwards."""

    def __init__(self, name: str) -> None:
        self._path = _path_of(name)
        self._path.parent.mkdir(exist_ok=True)
        with contextlib.suppress(FileExistsError):
            os.mkfifo(self._path, 0o600)
        self._pipe = os.open(self._path, os.O_RDWR | os.O_NONBLOCK)

    def wait(self, seconds: float) -> bool:
        """Return whether it has rung since the last wait, or does so within this time."""
        if has_rung := bool(select.select([self._pipe], [], [], seconds)[0]):
            with contextlib.suppress(BlockingIOError):  # Another reader was first.
                os.read(self._pipe, 4096)
        return has_rung

    def close(self) -> None:
        os.close(self._pipe)


def ring(name: str) -> None:
    """Wake whoever waits, once the transaction has committed."""

    def write() -> None:
        with contextlib.suppress(OSError), open(os.open(_path_of(name), os.O_WRONLY | os.O_NONBLOCK), "wb", 0) as pipe:
            pipe.write(b".")

    transaction.on_commit(write, robust=True)


def remove(name: str) -> None:
    _path_of(name).unlink(missing_ok=True)


def _path_of(name: str) -> Path:
    return settings.DATA_DIR / "locks" / name
