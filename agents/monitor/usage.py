"""Works out from a log which requests to a model it made, and what each used."""

import hashlib
import time
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime

from django.utils import timezone

from agents.acp.limits import moment
from agents.acp.spend import Spend
from agents.monitor.listener import Listener

MICRODOLLARS = 1_000_000
MOST_TOKENS = 10**13
# A copied history is written in one go, and a model takes longer than this to answer.
LONGEST_PAUSE_IN_A_COPY = 1.0


@dataclass
class Usage(Listener):
    """The part of a digest that counts. Amounts are input, cached and output tokens, and millionths of a dollar."""

    at: float = 0
    began_at: float = 0
    inherited_until: float = 0
    running_total: list[int] = field(default_factory=lambda: [0, 0, 0, 0])
    restarts: int = 0
    has_requests: bool = False
    # The amounts by day of a log that was last read before requests were stored one by one.
    days: dict[str, list[int]] = field(default_factory=dict)
    # For a log that may begin with a copy of its parent's: its own id, and how its own records are told from those.
    thread: str = ""
    is_copy: bool = False
    own_from: int = 0
    copied_until: float = 0

    def __post_init__(self) -> None:
        self._zone = timezone.get_current_timezone()
        # The day and amounts of each request that was told since the digest was loaded, by a hash of its key.
        self.new_requests: dict[int, tuple[str, list[int]]] = {}
        # For a log with no times of its own.
        self.modified_at = time.time()
        self._written_at = 0.0

    def time(self, value: object) -> None:
        self.at = _seconds(value) or self.at
        self.began_at = self.began_at or self.at

    def inherit(self, until: object) -> None:
        self.inherited_until = max(_seconds(until), self.inherited_until)

    def begin_thread(self, thread: str, has_parent: bool, own_from: int = 0) -> None:
        if not self.thread:
            self.thread, self.own_from = thread[:255], own_from
        elif thread == self.thread or any(self.running_total) or self.inherited_until:
            return
        else:  # The header of its parent.
            has_parent = True
        if has_parent:
            self.is_copy, self.inherited_until = True, self.began_at
            self.copied_until = 0 if self.own_from else self._written_at

    def position(self, written_at: object, ordinal: int | None) -> None:
        self._written_at = _seconds(written_at)
        if self.own_from and ordinal is not None:
            self.is_copy = ordinal < self.own_from
        elif self.is_copy and self.copied_until:
            self.is_copy = self._written_at <= self.copied_until + LONGEST_PAUSE_IN_A_COPY
            self.copied_until = max(self.copied_until, self._written_at)

    def begin_turn(self, began_at: object) -> None:
        if self.inherited_until and not self.own_from and (at := _seconds(began_at)):
            self.is_copy, self.copied_until = at < self.inherited_until, 0

    def spend(self, key: str, spend: Spend) -> None:
        if not 0 < self.at <= self.inherited_until:
            self._note(key or f"{self.at} {spend}", _amounts(spend))

    def spent_so_far(self, spend: Spend, latest: Spend | None = None) -> None:
        if not any(total := _amounts(spend)) or total == self.running_total:
            return
        gained = [new - old for new, old in zip(total, self.running_total, strict=True)]
        self.restarts += min(gained) < 0
        is_first, own = not any(self.running_total), _amounts(latest) if latest else []
        if any(own) and (is_first or own == total or min(gained) < 0):
            gained = own  # A fork counts on from its parent's total, and a resumed session may count from nothing.
        elif is_first and self.inherited_until and not self.is_copy:
            return
        self.running_total = total
        if not self.is_copy:
            self._note(f"{self.thread} {self.at} {self.restarts} {total}", total if min(gained) < 0 else gained)

    def _note(self, key: str, amounts: list[int]) -> None:
        number = int.from_bytes(hashlib.blake2b(key.encode(), digest_size=8).digest(), signed=True)
        known = self.new_requests.get(number)
        day = known[0] if known else datetime.fromtimestamp(self.at or self.modified_at, self._zone).date().isoformat()
        self.new_requests[number], self.has_requests = (day, [min(each, MOST_TOKENS) for each in amounts]), True


def _seconds(value: object) -> float:
    with suppress(OverflowError):
        at = moment(value) if isinstance(value, str) else value / 1000 if isinstance(value, int | float) else None
        if at and 0 < at < 2**33:
            return at
    return 0


def _amounts(spend: Spend) -> list[int]:
    return [spend.input or 0, spend.cached, spend.output, int((spend.cost or 0) * MICRODOLLARS)]
