"""The kinds of long job. Each is offered, leased and recovered in the same way."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from agents.job_queue.models import Job
from agents.job_queue.places import HOME, Places

# By the label of its model.
KINDS: dict[str, "JobKind"] = {}


@dataclass(frozen=True)
class JobKind:
    """Making one registers it. A feature does so in its `job_kinds.py`."""

    # A subclass of `Job`.
    model: Any
    # Yields the queued ones that may start now, each with a place that is up. It is called in a transaction.
    place_queued: Callable[[], Iterable[tuple[Job, str]]]
    # Takes one whose worker has died.
    recover: Callable[[Any], None]
    # The fields that a sweep need not load.
    large_fields: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        KINDS[self.model._meta.label] = self


def at_home(startable: Callable[[], Iterable[Job]]) -> Callable[[], list[tuple[Job, str]]]:
    """Return a `place_queued` for a kind that never runs on another host."""
    return lambda: [(job, HOME) for job in startable()] if Places().is_up(HOME) else []
