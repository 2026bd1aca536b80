from typing import Self

from django.contrib.sessions.models import Session
from django.db import models
from django.utils import timezone
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from agentic_site.access import tokens

# The first mark found in the user agent wins, since a browser also names those that it descends from.
BROWSERS = {"Edg": "Edge", "OPR/": "Opera", "Firefox/": "Firefox", "FxiOS/": "Firefox", "CriOS/": "Chrome"}
BROWSERS |= {"Chrome/": "Chrome", "Safari/": "Safari"}
SYSTEMS = {"iPhone": "iPhone", "iPad": "iPad", "Android": "Android", "Windows": "Windows", "Macintosh": "macOS"}
SYSTEMS |= {"CrOS": "ChromeOS", "Linux": "Linux"}


class DeviceQuerySet(models.QuerySet["Device"]):
    def signed_in(self) -> Self:
        fingerprint = tokens.fingerprint(tokens.current())
        return self.filter(session__expire_date__gt=timezone.now(), fingerprints__contains=fingerprint)

    def of(self, session_key: str | None) -> "Device | None":
        return self.signed_in().filter(session=session_key).first() if session_key else None


class Device(models.Model):
    """A browser's login."""

    session = models.OneToOneField(Session, models.SET_NULL, null=True, editable=False, related_name="+")
    # The token's fingerprint. The browser that rotates it has the old and the new, so it is never signed out.
    fingerprints = models.CharField(max_length=129, editable=False)
    # The timestamp of the pairing code that this browser used up.
    paired_by = models.CharField(max_length=20, blank=True, editable=False)
    user_agent = models.CharField(max_length=300, blank=True)
    address = models.CharField(max_length=45, blank=True)
    created_at = models.DateTimeField(auto_now_add=True)
    seen_at = models.DateTimeField(default=timezone.now)
    signed_out_at = models.DateTimeField(null=True, blank=True)

    objects = DeviceQuerySet.as_manager()

    class Meta:
        verbose_name = _("device")
        ordering = ["-seen_at", "-id"]

    def __str__(self) -> str:
        browser, system = (
            next((name for mark, name in marks.items() if mark in self.user_agent), "") for marks in (BROWSERS, SYSTEMS)
        )
        if browser and system:
            return gettext("%(browser)s on %(system)s") % {"browser": browser, "system": system}
        return browser or self.user_agent.partition("/")[0][:40] or gettext("Unknown browser")
