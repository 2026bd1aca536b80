"""Tokens and money, in one shape for every agent."""

from dataclasses import dataclass
from decimal import Decimal

from agents.acp.payloads import count_at, dig

MAX_DOLLARS = 1_000_000


@dataclass(frozen=True)
class Spend:
    """Tokens and dollars that were used. None is unknown, and cached tokens are part of the input."""

    input: int | None = None
    cached: int = 0
    output: int = 0
    cost: Decimal | None = None
    # The model that used them, if the agent named it.
    model: str = ""
    # The agent reports what these tokens cost in another message, so they need no estimate.
    is_priced_apart: bool = False
    # The least that one model call used. It stands until the agent's own count comes.
    is_provisional: bool = False

    @property
    def tokens(self) -> int:
        return (self.input or 0) + self.output


def dollars_at(value: object, *keys: str) -> Decimal | None:
    """Return the cost at these keys, or None. Agents report 0 when they do not know the price, so 0 is None too."""
    found = dig(value, *keys)
    return round(Decimal(found), 6) if isinstance(found, int | float) and 0 < found < MAX_DOLLARS else None


def total_at(value: object, *paths: str) -> int:
    """Return the sum of the counts at several dotted paths."""
    return sum(count_at(value, *path.split(".")) or 0 for path in paths)
