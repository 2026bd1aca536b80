"""Reads deadlines as people type them. A date that can be read in two ways is refused, not guessed."""

import re
import unicodedata
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta, tzinfo

from dateutil import parser, tz
from dateutil.relativedelta import relativedelta
from django.utils import timezone
from django.utils.translation import get_language
from django.utils.translation import gettext as _

from tasks.lib.errors import Invalid

CLOSE_OF_DAY = 17
WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
NAMED_DAYS = {"yesterday": -1, "today": 0, "eod": 0, "tomorrow": 1, "tmr": 1}
UNITS = {"h": "hours", "d": "days", "w": "weeks", "m": "months"}
TIME = r"\d{1,2}(?::\d\d(?: ?[ap]m)?| ?[ap]m)"
# A day without a year that passed less than this ago may be an overdue one.
JUST_PASSED = timedelta(days=30)
FROM_NOW = re.compile(r"(?:in |\+)?(\d{1,4}) ?(h|hours?|d|days?|w|weeks?|months?)")
# Dates as the pages show them in Chinese, Japanese, Korean and Vietnamese.
EAST_ASIAN = re.compile(r"(?:(?P<year>\d{4}) ?[年년] ?)?(?P<month>\d\d?) ?[月월] ?(?P<day>\d\d?) ?[日号일]")
VIETNAMESE = re.compile(r"(?i)(?:ngày )?(?P<day>\d\d?) tháng (?P<month>\d\d?)(?: năm (?P<year>\d{4}))?")
DAY_FIRST = re.compile(r"(?<![\d/])(?P<day>\d\d?)/(?P<month>\d\d?)(?:/(?P<year>\d{4}))?(?![\d/])")
WEEKDAY_BESIDE = re.compile(r"(?i)\(\w{1,3}\)|(?:星期|周)\w|\w(?:曜日|요일)|thứ \w+|chủ nhật")
OTHER_WORDS = {
    "today": "今日 今天 오늘 hôm.nay",
    "tomorrow": "明日 明天 내일 ngày.mai",
    "12:00": r"\bnoon\b",
    "0:00": r"\bmidnight\b",
    "am": r"\ba\.m\b\.? 오전",
    "pm": r"\bp\.m\b\.? 오후",
}


def parse_deadline(typed: str) -> datetime:
    """Return the moment that was typed. A time without a zone is local, and a bare date means 17:00."""
    text, now = _in_usual_order(typed), timezone.localtime()
    try:
        readings = sorted(set(_readings(text[:100], now)))
    except (ValueError, OverflowError):
        readings = []
    if not readings or len(text) > 100 or not 1970 < readings[0].year < 3000:
        raise Invalid(
            _("“%(text)s” is not a date; write it like 2026-11-01, 1 Nov 2026, tomorrow, fri 9:00 or in 3 days.")
            % {"text": " ".join(typed[:100].split())}
        )
    if len(readings) > 1:
        *others, second = (f"{each.day} {each:%b %Y}" for each in readings)
        first = ", ".join(others)
        raise Invalid(
            _("Is “%(text)s” %(first)s or %(second)s? Write one of those.")
            % {"text": text, "first": first, "second": second}
        )
    return readings[0].astimezone(UTC)


def day_without_year(typed: str) -> datetime | None:
    """Return the day that a text such as “15 Nov” names, in the leap year 2000. Any other text gives None."""
    if re.search(r"(?<![+\d-])\d{4}", typed):
        return None
    text, default = _in_usual_order(typed)[:100], timezone.localtime().replace(hour=CLOSE_OF_DAY, minute=0, second=0)
    with suppress(ValueError, OverflowError):
        one, other = (_parse(text, default.replace(*day, microsecond=0)) for day in ((2000, 1, 1), (2004, 3, 2)))
        if one.year != other.year and (one.month, one.day) == (other.month, other.day) and re.search(r"\d", text):
            return one
    return None


def _in_english(text: str) -> str:
    """Rewrite a date as the pages show it in any language, or as JavaScript prints it, for dateutil."""
    for word, spellings in OTHER_WORDS.items():
        text = re.sub("|".join(spellings.split()), f"{word} ", text, flags=re.IGNORECASE)
    # dateutil takes GMT+2 for two hours behind.
    text = re.sub(r"\(?\b(?:GMT|UTC)([+-])(\d\d?):?(\d\d)?\b.*", lambda z: f"{z[1]}{z[2]:0>2}{z[3] or '00'}", text)
    text = re.sub(r"\((GMT|UTC)\)", r"\1", text)
    is_day_first = get_language() == "vi" or re.match(r"(?i)thứ|chủ nhật", text)
    found = EAST_ASIAN.search(text) or VIETNAMESE.search(text) or (DAY_FIRST.search(text) if is_day_first else None)
    if found and 0 < int(found["month"]) <= 12:
        rest = WEEKDAY_BESIDE.sub("", f"{text[: found.start()]} {text[found.end() :]}").replace(",", " ")
        rest = re.sub(r"(\d+) ?[時时点시](?: ?(\d+) ?[分분])?", lambda at: f"{at[1]}:{at[2] or 0:0>2}", rest)
        text = f"{found['day']} {date(2000, int(found['month']), 1):%b} {found['year'] or ''} {rest}"
    return " ".join(re.sub(r"\b([ap]m) +(\d+(?::\d\d)+)", r"\2 \1", text).split())


def _in_usual_order(typed: str) -> str:
    text = _in_english(" ".join(unicodedata.normalize("NFKC", typed[:1000]).split())).rstrip(".")
    text = re.sub(r"(?i)^(?:in an?|next) (hour|day|week|month)$", r"in 1 \1", text)
    return re.sub(rf"(?i)^({TIME}),? (?:on )?([a-z]{{3}}.*)", r"\2 \1", text)


def _readings(text: str, now: datetime) -> list[datetime]:
    today = now.replace(hour=CLOSE_OF_DAY, minute=0, second=0, microsecond=0)
    if ahead := FROM_NOW.fullmatch(text.lower()):
        start = now.astimezone(UTC).replace(second=0, microsecond=0) if ahead[2][0] == "h" else today
        return [start + relativedelta(**{UNITS[ahead[2][0]]: int(ahead[1])})]  # type: ignore[arg-type]
    is_next, day, rest = re.fullmatch(r"(next |this )?([^\s,]*),? ?(?:at )?(.*)", text.lower()).groups()  # type: ignore[union-attr]
    if day in NAMED_DAYS and not is_next:
        return [_at(rest, today + timedelta(days=NAMED_DAYS[day]))]
    weekday = next((number for number, name in enumerate(WEEKDAYS) if len(day) > 2 and name.startswith(day)), None)
    if weekday is None or not _is_time(rest):
        return _calendar_dates(text, today, now)
    coming = _at(rest, today + timedelta(days=(weekday - today.weekday()) % 7))
    if coming < now or (is_next == "next " and weekday == today.weekday()):
        return [coming + timedelta(weeks=1)]
    # Said on a Monday, “next Friday” is this week's to some people and next week's to others.
    return [coming, coming + timedelta(weeks=1)] if is_next == "next " and weekday > today.weekday() else [coming]


def _calendar_dates(text: str, today: datetime, now: datetime) -> list[datetime]:
    if _is_time(text) and text:
        at = _at(text, today)
        return [at if at > now else at + timedelta(days=1)]
    orders = [{}] if re.match(r"\d{4}", text) else [{}, {"dayfirst": True}]
    orders += [{"yearfirst": True}] if re.match(r"\d\d-\d\d-\d\d\b", text) else []
    found = [each for order in orders for each in _dates_in_order(text, today, order)]
    return [each for each in found if each.year >= today.year - 1] or found


def _dates_in_order(text: str, today: datetime, order: dict[str, bool]) -> list[datetime]:
    # What was left out shows as a difference between two defaults. Both are leap years.
    try:
        one, other = (_parse(text, today.replace(*default), **order) for default in ((2000, 1, 1), (2004, 3, 2)))
    except ValueError:
        return []
    if (one.month, one.day) != (other.month, other.day):
        return []
    if one.year == other.year:
        return [one]
    yearly = [one + relativedelta(year=year) for year in range(today.year - 1, today.year + 9)]
    recent = [each for each in yearly if each.day == one.day and each.date() >= today.date() - JUST_PASSED]
    return recent[: 2 if recent[0].date() < today.date() else 1]


def _is_time(text: str) -> bool:
    return bool(re.fullmatch(f"({TIME})?", text.lower()))


def _at(time: str, day: datetime) -> datetime:
    if not _is_time(time):
        raise ValueError(time)
    return _parse(time, day) if time else day


def _parse(text: str, default: datetime, dayfirst: bool = False, yearfirst: bool = False) -> datetime:
    parsed = parser.parse(
        text, default=default.replace(tzinfo=None), dayfirst=dayfirst, yearfirst=yearfirst, tzinfos=_zone
    )
    return parsed if parsed.tzinfo else timezone.make_aware(parsed)


def _zone(name: str | None, offset: int | None) -> tzinfo | None:
    if name and offset is None:  # An abbreviation such as CST stands for several zones.
        raise ValueError(name)
    return None if offset is None else tz.tzoffset(name, offset)
