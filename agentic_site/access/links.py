"""Login links. They expire and do not reveal the token, since they end up in histories and logs."""

import hashlib
import hmac
import time

VALID_SECONDS = 24 * 3600
PAIRING_SECONDS = 10 * 60


def login_link(base_url: str, token: str) -> str:
    return f"{base_url}/login?code={_new_code('login', token)}"


def pairing_link(base_url: str, token: str) -> str:
    return f"{base_url}/login?pair={_new_code('pair', token)}"


def is_valid_code(code: str, token: str, made_after: float = 0, is_pairing: bool = False) -> bool:
    purpose, seconds = ("pair", PAIRING_SECONDS) if is_pairing else ("login", VALID_SECONDS)
    made_at, _dot, signature = code.partition(".")
    is_signed = hmac.compare_digest(signature.encode(), _signature(purpose, made_at, token).encode())
    return is_signed and int(made_at) / 1000 > max(made_after, time.time() - seconds)


def _new_code(purpose: str, token: str) -> str:
    made_at = str(int(time.time() * 1000))
    return f"{made_at}.{_signature(purpose, made_at, token)}"


def _signature(purpose: str, made_at: str, token: str) -> str:
    return hmac.new(token.encode(), f"{purpose} {made_at}".encode(), hashlib.sha256).hexdigest()[:32]
