"""Reads how other machines reach the app. The supervisor imports this, so it loads no Django."""

import re
from ipaddress import IPv4Network, IPv6Network, ip_network
from urllib.parse import urlsplit

from agentic_site.config.environment import StartupError

SHORTEST_EXPOSED_TOKEN = 16


def public_url(environment: dict[str, str]) -> str:
    """Return AGENTIC_PUBLIC_URL as a browser writes it in `Origin`, or "" if it is not set."""
    if not (typed := environment.get("AGENTIC_PUBLIC_URL", "").strip()):
        return ""
    try:
        parts = urlsplit(typed)
        name, port = (parts.hostname or "").encode("idna").decode(), parts.port
        has_more = parts.path.strip("/") or parts.query or parts.fragment or "@" in parts.netloc
        if parts.scheme != "https" or has_more or not re.fullmatch(r"[a-z0-9:][a-z0-9:.-]*", name):
            raise ValueError(typed)
    except ValueError:
        raise StartupError(
            "AGENTIC_PUBLIC_URL must be https:// and a host, perhaps with a port but with no path, "
            f"such as https://agentic.example.com, not “{typed}”."
        ) from None
    return f"https://{f'[{name}]' if ':' in name else name}{'' if port in (None, 443) else f':{port}'}"


def host_of(url: str) -> str:
    return re.sub(r":\d+$", "", urlsplit(url).netloc)


def trusted_proxies(environment: dict[str, str]) -> list[IPv4Network | IPv6Network]:
    typed = environment.get("AGENTIC_TRUSTED_PROXIES", "").replace(",", " ").split()
    try:
        return [ip_network(each, strict=False) for each in typed or ["127.0.0.1"]]
    except ValueError as error:
        raise StartupError(
            f"AGENTIC_TRUSTED_PROXIES must be addresses or networks, such as 10.0.0.2 or 10.0.0.0/24: {error}."
        ) from None


def require_long_token(token: str, address: str, environment: dict[str, str]) -> None:
    """Refuse a short token if other machines can reach the app. Slow refusals do not stop parallel guesses."""
    if len(token) < SHORTEST_EXPOSED_TOKEN and (public_url(environment) or not address.startswith("127.")):
        raise StartupError(
            f"Other machines could guess a token of under {SHORTEST_EXPOSED_TOKEN} characters; "
            "set a longer AGENTIC_TOKEN, or none."
        )
