"""What an agent says of its own work outside a prompt. ACP has no words for this, so a profile fills it in."""

import time
from dataclasses import dataclass

# An agent that has just heard of a command's end is about to wake.
WAKE_SECONDS = 2


@dataclass
class Activity:
    # None for an agent that does not say.
    is_working: bool | None = None
    # How many background tasks it will be told of when they end.
    awaited: int = 0
    # What it was last told of one, and when.
    news: str = ""
    told_at: float = -WAKE_SECONDS

    def tell(self, news: str) -> None:
        self.news, self.told_at = news, time.monotonic()

    @property
    def is_expected_back(self) -> bool:
        """Whether the agent will go on with its work by itself."""
        return bool(self.awaited or (self.news and (self.is_working or time.monotonic() - self.told_at < WAKE_SECONDS)))
