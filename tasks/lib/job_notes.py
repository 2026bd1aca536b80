"""Notes what a worker is doing in memory that it shares with its cluster, which reads that if the worker dies."""

import mmap
import pickle
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import ClassVar

# A job's arguments are only ids.
PAGE_BYTES = 16 * 1024


@dataclass
class Note:
    # The django-q2 task, or None between two.
    task: dict[str, object] | None = None
    # The job that records this one's death, and its arguments.
    on_death: Callable[..., None] | None = None
    arguments: tuple[int | str, ...] = ()


class Page:
    """The memory that one worker shares with its cluster. Make it just before the worker is forked."""

    own: ClassVar["Page | None"] = None

    def __init__(self) -> None:
        self._memory = mmap.mmap(-1, PAGE_BYTES)
        self.write(Note())
        Page.own = self

    def write(self, note: Note) -> None:
        self._memory.seek(0)
        self._memory.write(pickle.dumps(note))

    def read(self) -> Note:
        return pickle.loads(self._memory)


def note_task(task: dict[str, object] | None) -> None:
    if Page.own:
        Page.own.write(Note(task))


@contextmanager
def on_death(function: Callable[..., None], *arguments: int | str) -> Iterator[None]:
    """Have the cluster run the function as a job if the worker dies within this block."""
    if not (page := Page.own):
        yield
        return
    before = page.read()
    page.write(Note(before.task, function, arguments))
    try:
        yield
    finally:
        page.write(before)
