"""When a cron expression is due. At a daylight-saving change a fixed time comes once, as in Debian's cron."""

from datetime import UTC, datetime
from functools import lru_cache
from itertools import islice
from zoneinfo import ZoneInfo, available_timezones

from cronsim import CronSim, CronSimError
from django.conf import settings
from django.utils.translation import gettext as _

from tasks.lib.errors import Invalid


def zone_named(typed: str) -> str:
    """Return the time zone with this name, in any letter case. Blank is the server's."""
    if not (name := typed.strip().replace(" ", "_")) or name == settings.TIME_ZONE:
        return settings.TIME_ZONE
    if found := _zones().get(name.lower()):
        return found
    raise Invalid(_("There is no time zone “%(name)s”; give one such as Europe/Paris.") % {"name": typed[:100]})


def next_times(expression: str, zone: str, after: datetime, count: int = 1) -> list[datetime]:
    # In an hour that comes twice it may give a time of the first, which is past.
    times = (each.astimezone(UTC) for each in _read(expression, after.astimezone(ZoneInfo(zone))))
    if found := list(islice((each for each in times if each > after), count)):
        return found
    raise Invalid(_("“%(expression)s” is never due.") % {"expression": expression})


def in_words(expression: str) -> str:
    return _read(expression, datetime.now(UTC)).explain()


def _read(expression: str, start: datetime) -> CronSim:
    if len(expression.split()) != 5 or len(expression) > 200:
        raise Invalid(_("A schedule has five fields: minute, hour, day, month and weekday, such as “0 3 * * *”."))
    try:
        return CronSim(expression, start)
    except CronSimError as error:
        facts = {"expression": expression, "field": str(error).removeprefix("Bad ")}
        raise Invalid(_("The %(field)s of “%(expression)s” is wrong, or never comes.") % facts) from None


@lru_cache(1)
def _zones() -> dict[str, str]:
    return {name.lower(): name for name in available_timezones()}
