"""Reads a source's dates, as programs and spreadsheets write them."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import cache

from dateutil import parser
from django.utils import timezone, translation
from django.utils.dates import MONTHS
from django.utils.translation import gettext as _

from agentic_site.import_export.choices import NEAREST, Doubt
from tasks.lib.errors import Invalid
from tasks.parsing.dates import CLOSE_OF_DAY, day_without_year, parse_deadline

# A year may be missing only after a slash or a dot, so that “1-2” and “1.5” are no dates.
NUMERIC_DAY = re.compile(r"(?!\d+[.-]\d+(?!\S))(\d\d?)([/.-])(\d\d?)(?:\2(\d{4}|\d\d)\b|\.?(?!\S))(.*)")
WEEKDAY = re.compile(r"(?i)^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*[.,]? (?=\d\d?[/.-]\d)")
# The languages whose months are read too, since Excel writes a day in its own.
LANGUAGES = ("de", "fr", "es", "pt", "it", "nl")
NAMED_MONTH = re.compile(r"^(\d\d?)\.?[ /-](?:de )?([^\W\d]{3,})\.?(?:[ /-](?:de )?|$)")
# Thai sheets count the years from 543 BC.
BUDDHIST_ERA = 543
SERIAL = re.compile(r"([2-7]\d{4})(?:[.,](\d+))?")
EPOCH = re.compile(r"1\d{9}(\d{3})?")
# Excel shows October 2026 so, and a person may mean the 26th.
MONTH_AND_YEAR = re.compile(r"[A-Za-z]{3}-\d\d")
# A deadline with no year is beyond doubt if it falls this soon after the task was made, or else after today.
SOON_AFTER_CREATION, SOON = timedelta(days=183), timedelta(days=120)


class Calendar:
    """Reads one source's times. Whether 01/02/2027 has its day first is settled by the other dates, or asked."""

    def __init__(self, written: Iterable[str] = (), order: str = "", year: str = "") -> None:
        days = [found for text in written if (found := NUMERIC_DAY.match(WEEKDAY.sub("", text)))]
        shown = {"dmy" for day in days if 12 < int(day[1]) < 32 or (day[2] == "." and day[4])}
        shown |= {"mdy" for day in days if 12 < int(day[3]) < 32}
        self._may_be_year_first = not order and _may_begin_with_years(days)
        self.order = order or (shown.pop() if len(shown) == 1 and not self._may_be_year_first else "")
        self.year = year
        self.has_numeric_dates, self.has_yearless_dates = bool(days), False
        self._is_told, self._now = bool(order), timezone.localtime()
        # Each text's time, and whether it has a year.
        self._known: dict[str, tuple[datetime, bool]] = {}

    def past(self, text: str) -> datetime | None:
        """Read the time of something that has happened. With no year, it is the latest such day."""
        if not text:
            return None
        time, has_year = self._read(text)
        if has_year:
            return time
        last = int(self.year) if self.year.isdecimal() else self._now.year
        days = _yearly(time, min(last, self._now.year) - 8, last)
        return max(each for each in days if each.date() <= self._now.date())

    def deadline(self, text: str, created: datetime | None = None) -> datetime | None:
        """Read a deadline. Ask for its year if it has none and more than one is likely."""
        if not text:
            return None
        time, has_year = self._read(text)
        if has_year:
            return time
        if self.year.isdecimal():
            if not (days := _yearly(time, int(self.year), int(self.year))):
                raise Invalid(_("%(year)s has no “%(text)s”.") % {"year": self.year, "text": text})
            return days[0]
        start = timezone.localtime(created or self._now).date()
        days = _yearly(time, start.year - 8, start.year + 8)
        after = min(each for each in days if each.date() >= start)
        if after.date() - start <= (SOON_AFTER_CREATION if created else SOON):
            return after
        if self.year == NEAREST:
            return min(days, key=lambda each: abs(each.date() - start))
        before = max(each for each in days if each < after)
        question = _("“%(text)s” has no year, and may be in %(one)s or %(other)s; say which, as with --year %(one)s.")
        raise Doubt("year", question % {"text": text, "one": before.year, "other": after.year})

    def _read(self, text: str) -> tuple[datetime, bool]:
        if text not in self._known:
            if time := _by_a_program(text):
                self._known[text] = time, True
            elif day := day_without_year(plain := self._in_order(text)):
                self._known[text], self.has_yearless_dates = (day, False), True
            else:
                self._known[text] = parse_deadline(plain), True
        return self._known[text]

    def _in_order(self, text: str) -> str:
        """Rewrite a date in numbers so that it reads in one way."""
        if MONTH_AND_YEAR.fullmatch(text):
            raise Invalid(_("“%(text)s” may be a day, or a month and a year.") % {"text": text})
        if not (found := NUMERIC_DAY.match(text := WEEKDAY.sub("", text))):
            return NAMED_MONTH.sub(_in_english, text)
        first, second, year = int(found[1]), int(found[3]), found[4] or ""
        if self._may_be_year_first:
            question = _("“%(text)s” may begin with its year; say how to read it, with --dates ymd, dmy or mdy.")
            raise Doubt("year_first", question % {"text": text})
        if self.order == "ymd" and year:
            return f"{2000 + first}-{second:02}-{year}{found[5]}" if len(year) == 2 else text
        if len(year) == 4 and year.startswith("25"):
            year = str(int(year) - BUDDHIST_ERA)
        if not self.order and first != second and min(first, second) > 0 and max(first, second) <= 12:
            question = _(
                "“%(text)s” may have its day or its month first; say which, as with --dates dmy or --dates mdy."
            )
            raise Doubt("dates", question % {"text": text})
        if not self.order or (len(year) == 2 and found[2] == "-" and not self._is_told):  # It may begin with its year.
            return text
        day, month = (first, second) if self.order == "dmy" else (second, first)
        if month > 12 and self._is_told:
            cause = _("“%(text)s” is no date in the order %(order)s.")
            raise Doubt("dates", cause % {"text": text, "order": self.order})
        if not 0 < month <= 12:
            return text
        return (
            f"{year.rjust(3, '0').rjust(4, '2')}-{month:02}-{day:02}{found[5]}"
            if year
            else (f"{day} {datetime(2000, month, 1, tzinfo=UTC):%b}{found[5]}")
        )


def _may_begin_with_years(days: list[re.Match[str]]) -> bool:
    """Tell whether dates like 27/01/20 all lie nearer to today with the year first, as East Asia writes them."""
    if not days or not all(len(day[4] or "") == 2 and 0 < int(day[3]) <= 12 and 0 < int(day[4]) < 32 for day in days):
        return False
    as_first, as_last = (max(abs(int(day[part]) - timezone.now().year % 100) for day in days) for part in (1, 4))
    return as_first <= 3 and as_first < as_last


def _in_english(day: re.Match[str]) -> str:
    """Rewrite the start of a date such as “3. März 2027” or “15-janv”."""
    months = {number for name, number in _month_names().items() if name.startswith(day[2].casefold())}
    if len(months) != 1 or parser.parserinfo().month(day[2]):
        return day[0]
    return f"{day[1]} {datetime(2000, months.pop(), 1, tzinfo=UTC):%b} "


@cache
def _month_names() -> dict[str, int]:
    names = {"mrz": 3, "mrt": 3}
    for language in LANGUAGES:
        with translation.override(language):
            names |= {str(name).casefold(): number for number, name in MONTHS.items()}
    return names


def _by_a_program(text: str) -> datetime | None:
    """Read ISO 8601, which is a hundred times as fast this way, a spreadsheet's serial number, or a Unix time."""
    if re.match(r"(19[7-9]|2\d\d)\d-?\d\d-?\d\d[T ]\d\d:?\d\d", text):
        with suppress(ValueError):
            time = datetime.fromisoformat(text)
            return (time if time.tzinfo else timezone.make_aware(time)).astimezone(UTC)
    if serial := SERIAL.fullmatch(text):
        seconds = round(float(f"0.{serial[2] or 0}") * 1440) * 60 or CLOSE_OF_DAY * 3600
        start = datetime(1899, 12, 30, tzinfo=timezone.get_current_timezone())
        return (start + timedelta(days=int(serial[1]), seconds=seconds)).astimezone(UTC)
    return datetime.fromtimestamp(int(text[:10]), UTC) if EPOCH.fullmatch(text) else None


def _yearly(day: datetime, first: int, last: int) -> list[datetime]:
    """Return that day in each of the years that has it."""
    days = []
    for year in range(first, last + 1):
        with suppress(ValueError):
            days.append(day.replace(year=year))
    return days
