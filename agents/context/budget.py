"""Fitting a task's history into a number of characters, newest first."""

from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime

from tasks.lib.text import clip

SMALLEST_SHARE = 1500
# For a source's heading, its tags, and its note of what was left out.
OVERHEAD = 200


@dataclass
class History:
    """A source of text for a brief: an item, the comments, or the runs."""

    heading: str
    # What the pieces are called, and where the rest is.
    rest: str
    # Each with its time, oldest first.
    pieces: list[tuple[datetime, str]]
    # Such as an issue's own text, without which its comments make no sense.
    opening: str = ""
    changed_at: datetime | None = None
    wrap: Callable[[str], str] = str
    kept: list[str] = field(default_factory=list)
    kept_opening: str = ""

    @property
    def newest(self) -> float:
        moment = self.pieces[-1][0] if self.pieces else self.changed_at
        return moment.timestamp() if moment else 0

    @property
    def length(self) -> int:
        return len(self.heading) + OVERHEAD + len(self.kept_opening) + sum(len(each) + 2 for each in self.kept)

    def fill(self, room: int) -> None:
        """Keep the opening and as many of the newest pieces as fit in `room`."""
        room -= len(self.heading) + OVERHEAD
        wanted = sum(len(text) + 2 for _at, text in self.pieces)
        self.kept_opening, self.kept = _within(self.opening, max(room - wanted, room // 2)), []
        room -= len(self.kept_opening)
        for _at, text in reversed(self.pieces):
            if len(text) + 2 > room and self.kept:
                break
            self.kept.append(_within(text, room - 2))
            room -= len(self.kept[-1]) + 2

    def __str__(self) -> str:
        left_out = len(self.pieces) - len(self.kept)
        gap = f"[{left_out} earlier {self.rest}]" if left_out else ""
        body = "\n\n".join(filter(None, [self.kept_opening, gap, *reversed(self.kept)]))
        return f"{self.heading}\n{self.wrap(body)}"


def fit(histories: list[History], room: int) -> list[History]:
    """Give each history an even share of `room`, so that none crowds out another. What is left goes to the newest.

    With too many for a useful share, the oldest are dropped.
    """
    shown = sorted(histories, key=lambda each: -each.newest)
    for place, each in enumerate(shown):
        share = max(room // (len(shown) - place), SMALLEST_SHARE + len(each.heading))
        each.fill(share)
        if each.length > room:
            shown = shown[:place]
            break
        room -= each.length
    for each in shown:
        room += each.length
        each.fill(max(room, each.length))
        room -= each.length
    return shown


def _within(text: str, room: int) -> str:
    return text if len(text) <= room else clip(text, max(room - 50, 2))
