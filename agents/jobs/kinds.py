"""Long jobs of higher areas. They are offered, leased and recovered as runs and processes are."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

MORE_JOBS: list["JobKind"] = []


@dataclass(frozen=True)
class JobKind:
    # A subclass of `Job`.
    model: Any
    # Those of the queued ones that nothing holds back.
    startable: Callable[[], Iterable[Any]]
    # Takes one whose worker has died.
    recover: Callable[[Any], None]

    def __post_init__(self) -> None:
        MORE_JOBS.append(self)
