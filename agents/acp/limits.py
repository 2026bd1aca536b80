"""Telling a provider's rate or usage limit, which passes, from its other errors."""

import re
import time
from dataclasses import dataclass
from datetime import datetime, timedelta

from dateutil import parser, tz
from dateutil.relativedelta import relativedelta

from agents.acp.connection import QUOTA_EXCEEDED, RemoteError
from agents.acp.payloads import text_at

WORDING = re.compile(
    r"(?<![\w,.:/])429(?![\w,/])|(?<![/\w-])(rate|usage)[ _]limit(?!er)|too many requests|resource.?exhausted"
    r"|quota exceeded|(hit|reached) your [\w -]{0,20}limit|exhausted your (capacity|daily quota)|quota will reset",
    re.IGNORECASE,
)
# Sent with status 429 too, but no wait mends them.
LASTING = re.compile(r"insufficient.(quota|balance)|credit balance|out of credits|request too large", re.IGNORECASE)
CLOCK_TIME = re.compile(
    r"(?:try again|resets?) (?:at |on )?"
    r"((?:[a-z]{3,9} \d\d?\w{0,2},? (?:\d{4},? )?(?:at )?)?\d\d?(?::\d\d ?(?:[ap]m)?| ?[ap]m))"
    r"(?: \(([\w/+-]{1,50})\))?",
    re.IGNORECASE,
)
EPOCH = re.compile(r"\|(\d{10})\b")
WAIT = re.compile(r"(?:try again|retry|resets?) (?:in|after) ((?:[\d.]{1,9} ?[a-z]+,? ?){1,4})", re.IGNORECASE)
SECONDS_IN = {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86400}


@dataclass(frozen=True)
class Limit:
    reason: str
    # Seconds since the epoch, if the provider said when.
    resets_at: float | None = None


def limit_in(error: str, resets_at: float | None = None) -> Limit | None:
    error = error[:4000]
    if not WORDING.search(error) or LASTING.search(error):
        return None
    return Limit(error, resets_at or _named_wait(error) or _named_time(error))


def limit_of(error: RemoteError) -> Limit | None:
    """Return the limit that an agent's error reports, by its words or by its code."""
    reason, resets_at = error.in_words, moment(text_at(error.data, "resetsAt"))
    if error.code == QUOTA_EXCEEDED and resets_at:
        return Limit(reason, resets_at)
    has_the_code = error.code == 429 or text_at(error.data, "errorKind") == "rate_limit"
    if (has_the_code or WORDING.search(reason)) and not LASTING.search(reason):
        return Limit(reason, resets_at or _named_wait(reason) or _named_time(reason))
    return None


def moment(text: str) -> float | None:
    try:
        return datetime.fromisoformat(text).timestamp()
    except (ValueError, OverflowError):
        return None


def _named_wait(error: str) -> float | None:
    named = WAIT.search(error)
    amounts = re.findall(r"(\d+(?:\.\d+)?) ?(ms|[smhd])", named[1].lower().replace("milli", "m")) if named else []
    return time.time() + sum(float(amount) * SECONDS_IN[unit] for amount, unit in amounts) if amounts else None


def _named_time(error: str) -> float | None:
    if epoch := EPOCH.search(error):
        return float(epoch[1])
    if not (named := CLOCK_TIME.search(error)):
        return None
    now = datetime.now(tz.gettz(named[2]) or tz.tzlocal())
    try:
        at = parser.parse(named[1], default=now.replace(minute=0, second=0, microsecond=0))
    except (ValueError, OverflowError):
        return None
    if at < now - timedelta(days=180):  # It has no year, and is in the next.
        at += relativedelta(years=1)
    return (at + timedelta(days=1) if at < now - timedelta(minutes=5) and named[1][0].isdigit() else at).timestamp()
