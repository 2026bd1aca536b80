"""Login links. They expire and do not reveal the token, since they end up in histories and logs."""

import hashlib
import hmac
import time

VALID_SECONDS = 24 * 3600


def login_link(base_url: str, token: str) -> str:
    expiry = str(int(time.time()) + VALID_SECONDS)
    return f"{base_url}/login?code={expiry}.{_signature(expiry, token)}"


def is_valid_code(code: str, token: str) -> bool:
    expiry, _dot, signature = code.partition(".")
    return hmac.compare_digest(signature.encode(), _signature(expiry, token).encode()) and int(expiry) > time.time()


def _signature(expiry: str, token: str) -> str:
    return hmac.new(token.encode(), f"login {expiry}".encode(), hashlib.sha256).hexdigest()[:32]
