from datetime import datetime

from django.utils import timezone
from django.utils.translation import gettext as _

from tasks.lib.errors import Refused


class FetchFailed(Refused):
    """A resource cannot be fetched, though others of its service may be."""

    status = 502


class ServiceFailed(FetchFailed):
    """Nothing can be fetched from this service now, so a pass over its items stops."""


class Unanswered(FetchFailed):
    """A request got no usable answer, so it may or may not have taken effect."""


class Throttled(FetchFailed):
    def __init__(self, service: str, until: datetime) -> None:
        facts = {"service": service, "time": f"{timezone.localtime(until):%H:%M:%S}"}
        super().__init__(_("%(service)s is limiting our requests, so nothing is sent to it until %(time)s.") % facts)
        self.until = until
