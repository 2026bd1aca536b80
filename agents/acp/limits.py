"""Telling a provider's rate or usage limit, which passes, from its other errors."""

import re
import time
from dataclasses import dataclass
from datetime import datetime

WORDING = re.compile(
    r"(?<![\w,.])429(?![\w,])|rate.?limit|usage.?limit|too many requests|resource.?exhausted|quota exceeded"
    r"|hit your [\w ]{0,20}limit",
    re.IGNORECASE,
)
# Sent with status 429 too, but no wait mends it.
UNPAID = re.compile(r"insufficient.(quota|balance)|credit balance|out of credits", re.IGNORECASE)
WAIT = re.compile(r"(?:try again|retry|resets?) (?:in|after) ((?:[\d.]{1,9} ?[a-z]+,? ?){1,4})", re.IGNORECASE)
SECONDS_IN = {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86400}


@dataclass(frozen=True)
class Limit:
    reason: str
    # Seconds since the epoch, if the provider said when.
    resets_at: float | None = None


def limit_in(error: str, resets_at: float | None = None) -> Limit | None:
    error = error[:4000]
    if not WORDING.search(error) or UNPAID.search(error):
        return None
    return Limit(error, resets_at or _named_wait(error))


def moment(text: str) -> float | None:
    try:
        return datetime.fromisoformat(text).timestamp()
    except (ValueError, OverflowError):
        return None


def _named_wait(error: str) -> float | None:
    named = WAIT.search(error)
    amounts = re.findall(r"(\d+(?:\.\d+)?) ?(ms|[smhd])", named[1].lower().replace("milli", "m")) if named else []
    return time.time() + sum(float(amount) * SECONDS_IN[unit] for amount, unit in amounts) if amounts else None
