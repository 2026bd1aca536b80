"""Notices that a loop has stood still, as it does while the machine sleeps or the database is locked."""

from datetime import datetime, timedelta

from django.utils import timezone


class PauseDetector:
    """Measures the time in which a loop could not turn, which must not count against the leases that it judges."""

    def __init__(self, longest_turn: timedelta) -> None:
        self._longest_turn = longest_turn
        self._resumed_at: datetime | None = None
        # The time of the last look. A pause that began after it has not been seen, so leases are judged as of then.
        self.now = timezone.now()

    def look(self) -> timedelta:
        """Read the clock. Return how far it has jumped, or zero if it went on as usual."""
        before, self.now = self.now, timezone.now()
        if timedelta(0) <= self.now - before <= self._longest_turn:
            return timedelta(0)
        self._resumed_at = self.now
        return self.now - before

    def has_run_for(self, length: timedelta) -> bool:
        return not self._resumed_at or self.now - self._resumed_at > length
