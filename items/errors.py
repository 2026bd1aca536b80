from datetime import datetime

from django.utils import timezone
from django.utils.translation import gettext as _

from tasks.lib.errors import Refused


class FetchFailed(Refused):
    """This one resource cannot be had."""

    status = 502


class ServiceFailed(FetchFailed):
    """Nothing can be had from this service now, so a pass over its items stops."""


class Unanswered(FetchFailed):
    """The request may or may not have taken effect."""


class Throttled(FetchFailed):
    def __init__(self, service: str, until: datetime) -> None:
        facts = {"service": service, "time": f"{timezone.localtime(until):%H:%M:%S}"}
        super().__init__(_("%(service)s is limiting our requests, so nothing is sent to it until %(time)s.") % facts)
        self.until = until
