"""Signing browsers in and out, and rotating the token."""

import re
from contextlib import suppress
from datetime import timedelta

from django.conf import settings
from django.contrib import auth
from django.contrib.auth.models import User
from django.contrib.sessions.models import Session
from django.db import DatabaseError, transaction
from django.db.models import Max
from django.http import HttpRequest
from django.utils import timezone
from django.utils.translation import gettext as _

from agentic_site.access import links, tokens
from agentic_site.access.models import Device
from agentic_site.config import home
from agentic_site.config.environment import new_secret, replace_secret
from agentic_site.config.exposure import host_of
from tasks.lib.errors import Refused
from tasks.lib.locks import locked
from tasks.services.timeline import record

LOOPBACK = re.compile(r"localhost|127(\.\d+)+|\[::1\]")
SEEN_EVERY = timedelta(minutes=5)


def new_login_link(request: HttpRequest, is_local: bool = False) -> str:
    asked_at = request.build_absolute_uri("/").rstrip("/")
    return links.login_link(asked_at if is_local else settings.PUBLIC_URL or asked_at, tokens.current())


def address_for_others(request: HttpRequest) -> str:
    """Return the app's URL for another device, or "" if none could reach it."""
    port = settings.ENVIRONMENT.get("AGENTIC_BOUND_URL", "").rpartition(":")[2]
    bound = [name for name in settings.ENVIRONMENT.get("AGENTIC_BOUND_HOSTS", "").split() if name[0].isdecimal()]
    known = [request.build_absolute_uri("/").rstrip("/"), *(f"http://{each}:{port}" for each in bound)]
    return settings.PUBLIC_URL or next((url for url in known if not LOOPBACK.fullmatch(host_of(url))), "")


def new_pairing_link(request: HttpRequest) -> str:
    if not (address := address_for_others(request)):
        raise Refused(
            _(
                "Only this machine can reach the app. Put it behind Tailscale or a proxy and set AGENTIC_PUBLIC_URL, "
                "or start it with “--host 0.0.0.0” on a network that you trust."
            )
        )
    return links.pairing_link(address, tokens.current())


def is_unused_pairing(code: str, token: str) -> bool:
    return is_valid_link(code, token, True) and not Device.objects.filter(paired_by=code.partition(".")[0]).exists()


@transaction.atomic
def pair(request: HttpRequest, code: str, token: str) -> bool:
    """Sign a browser in by a pairing code, and return whether that worked. Of two that race, one gets in."""
    if not is_unused_pairing(code, token):
        return False
    if device_of(request):  # A signed-in browser needs no code, and must keep the mark of the one that it used.
        return True
    sign_in(request, token)
    if device := device_of(request):
        Device.objects.filter(pk=device.pk).update(paired_by=code.partition(".")[0])
        record("device_paired", _("Paired %(device)s") % {"device": device}, device_id=device.pk)
    return True


def is_valid_link(code: str, token: str, is_pairing: bool = False) -> bool:
    """Check a link's code. A sign-out ends all earlier links, or the device could return by one in its history."""
    latest = Device.objects.aggregate(at=Max("signed_out_at"))["at"]
    return links.is_valid_code(code, token, latest.timestamp() if latest else 0, is_pairing)


def device_of(request: HttpRequest) -> Device | None:
    return Device.objects.of(request.session.session_key)


@transaction.atomic
def sign_in(request: HttpRequest, token: str) -> None:
    """Sign the browser in. `token` is the one that was checked, so no login outlasts a rotation in between."""
    if device_of(request):
        return
    request.session.flush()  # A cookie that has stopped working, and may have been copied, does not work again.
    owner, _created = User.objects.get_or_create(
        username="owner", defaults={"is_staff": True, "is_superuser": True, "password": "!"}
    )
    auth.login(request, owner)
    Device.objects.create(
        session_id=request.session.session_key, fingerprints=tokens.fingerprint(token), **_whereabouts(request)
    )
    request.session.clear_expired()
    links_ended_at = timezone.now() - timedelta(seconds=links.VALID_SECONDS)
    Device.objects.filter(session=None).exclude(signed_out_at__gt=links_ended_at).delete()


def note_visit(device: Device, request: HttpRequest) -> None:
    if device.seen_at < timezone.now() - SEEN_EVERY:
        with suppress(DatabaseError), transaction.atomic():  # Pages must still open when the disk is full.
            Device.objects.filter(pk=device.pk).update(seen_at=timezone.now(), **_whereabouts(request))


@transaction.atomic
def sign_out(device: Device) -> None:
    if not Device.objects.filter(pk=device.pk).exclude(session=None).update(signed_out_at=timezone.now()):
        raise Refused(_("That device is signed out already."))
    Session.objects.filter(pk=device.session_id).delete()
    record("device_signed_out", _("Signed out %(device)s") % {"device": device}, device_id=device.pk)


@transaction.atomic
def sign_out_others(kept: Device | None) -> int:
    others = list(Device.objects.signed_in().exclude(pk=kept.pk if kept else 0))
    for device in others:
        sign_out(device)
    return len(others)


def rotate_token(kept: Device | None) -> str:
    """Replace the token's file, which ends the old token, its links and all logins but `kept` at one moment."""
    if not tokens.can_rotate():
        raise Refused(_("AGENTIC_TOKEN sets the token, so change or remove that, and restart the server."))
    with locked("token"):
        token = new_secret()
        if kept:
            both = f"{tokens.fingerprint(tokens.current())} {tokens.fingerprint(token)}"
            Device.objects.signed_in().filter(pk=kept.pk).update(fingerprints=both)
        try:
            replace_secret(settings.DATA_DIR / home.TOKEN_FILE, token)
        except OSError as error:
            raise Refused(_("The new token cannot be saved (%(cause)s).") % {"cause": error.strerror}) from None
        with transaction.atomic():
            Session.objects.exclude(pk__in=Device.objects.signed_in().values("session")).delete()
            record("token_rotated", _("Rotated the token"))
    return token


def _whereabouts(request: HttpRequest) -> dict[str, str]:
    user_agent = "".join(filter(str.isprintable, request.headers.get("User-Agent", "")[:300]))
    return {"user_agent": user_agent, "address": request.META.get("REMOTE_ADDR", "")}
