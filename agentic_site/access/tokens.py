"""Reads and compares the owner's token, which any process may rotate."""

from django.conf import settings
from django.utils.crypto import constant_time_compare, salted_hmac

from agentic_site.config.environment import StartupError, configured_token, new_secret


def current() -> str:
    try:
        return str(settings.OWNER_TOKEN)
    except StartupError:  # Its file was emptied, which lets nobody in.
        return new_secret()


def is_current(token: str) -> bool:
    return constant_time_compare(token, current())


def can_rotate() -> bool:
    return not configured_token(settings.ENVIRONMENT)


def fingerprint(token: str) -> str:
    """Return the digest that a login keeps, so that it ends when the token changes in any way."""
    return salted_hmac("owner-session", token, algorithm="sha256").hexdigest()
