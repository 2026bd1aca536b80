"""Refresh policies, which say how often to fetch an item again by its age: `1d=1h,7d=6h,*=7d`."""

import re
from dataclasses import dataclass
from datetime import timedelta

from django.utils.translation import gettext as _

UNITS = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 604800}
NEVER = ("never", "none", "off", "-")
DURATION = re.compile(r"(\d{1,6}(?:\.\d*)?|\.\d+)([smhdw])", re.ASCII)


@dataclass(frozen=True)
class Policy:
    # Each band's age limit and interval. An interval of None is never.
    bands: tuple[tuple[timedelta, timedelta | None], ...] = ()
    fallback: timedelta | None = None

    @property
    def is_enabled(self) -> bool:
        return bool(self.fallback) or any(interval for _age, interval in self.bands)

    def interval_at(self, age: timedelta) -> timedelta | None:
        return next((interval for limit, interval in self.bands if age < limit), self.fallback)


def parse_policy(text: str) -> Policy:
    """Read a policy, or raise ValueError with what was expected."""
    bands: list[tuple[timedelta, timedelta | None]] = []
    fallbacks = []
    for term in filter(None, "".join(text.lower().split()).split(",")):
        age, has_equals, every = term.partition("=")
        if not has_equals:
            raise ValueError(_("bands of age=interval, such as 1d=1h,*=7d (“%(term)s” has no =)") % {"term": term})
        interval = None if every in NEVER else parse_duration(every)
        if age == "*":
            fallbacks.append(interval)
        elif not bands or parse_duration(age) > bands[-1][0]:
            bands.append((parse_duration(age), interval))
        else:
            raise ValueError(_("bands whose ages rise from each to the next (%(age)s does not)") % {"age": age})
    if len(fallbacks) > 1:
        raise ValueError(_("bands with only one *"))
    return Policy(tuple(bands), next(iter(fallbacks), None))


def parse_duration(text: str) -> timedelta:
    if not (found := DURATION.fullmatch(text)) or not float(found[1]):
        raise ValueError(_("made of durations such as 30m, 6h, 1d or 2w (“%(text)s” is none)") % {"text": text})
    return timedelta(seconds=float(found[1]) * UNITS[found[2]])


def in_short(length: timedelta) -> str:
    seconds = length.total_seconds()
    unit = next((unit for unit in "dhm" if seconds >= UNITS[unit] and not seconds * 2 % UNITS[unit]), "s")
    return f"{seconds / UNITS[unit]:g} {'min' if unit == 'm' else unit}"


def explain(expected: ValueError) -> str:
    return _("A policy must be %(expected)s.") % {"expected": expected}


def in_words(policy: Policy) -> list[str]:
    def often(interval: timedelta | None) -> str:
        return _("every %(time)s") % {"time": in_short(interval)} if interval else _("never")

    if not policy.is_enabled:
        return [_("Never refreshed by itself")]
    lines = [
        _("Under %(age)s old: %(often)s") % {"age": in_short(age), "often": often(every)} for age, every in policy.bands
    ]
    return [
        *lines,
        (_("Older: %(often)s") if lines else _("At any age: %(often)s")) % {"often": often(policy.fallback)},
    ]
