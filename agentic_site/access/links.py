"""Login links. They expire and do not reveal the token, since they end up in histories and logs."""

import hashlib
import hmac
import time

VALID_SECONDS = 24 * 3600


def login_link(base_url: str, token: str) -> str:
    made_at = str(int(time.time() * 1000))
    return f"{base_url}/login?code={made_at}.{_signature(made_at, token)}"


def is_valid_code(code: str, token: str, made_after: float = 0) -> bool:
    made_at, _dot, signature = code.partition(".")
    is_signed = hmac.compare_digest(signature.encode(), _signature(made_at, token).encode())
    return is_signed and int(made_at) / 1000 > max(made_after, time.time() - VALID_SECONDS)


def _signature(made_at: str, token: str) -> str:
    return hmac.new(token.encode(), f"login {made_at}".encode(), hashlib.sha256).hexdigest()[:32]
