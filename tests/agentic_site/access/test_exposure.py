"""The public URL, forwarded addresses and guessing. tests/browser/test_remote.py has them behind the real nginx."""

import asyncio
import subprocess
import sys
import time
from ipaddress import ip_network

import pytest

from agentic_site.access import throttle
from agentic_site.access.proxy import as_sent, headers_of
from agentic_site.config.environment import StartupError
from agentic_site.config.exposure import public_url, require_long_token, trusted_proxies


def scope(peer="127.0.0.1", path="/", query=b"", **headers):
    pairs = [(name.replace("_", "-").encode(), value.encode()) for name, value in headers.items()]
    where = {"type": "http", "scheme": "http", "method": "GET", "path": path, "query_string": query}
    return where | {"client": (peer, 1), "headers": pairs}


@pytest.mark.parametrize(
    ("typed", "url"),
    [
        (" HTTPS://Laptop.tail1234.ts.net/ ", "https://laptop.tail1234.ts.net"),
        ("https://example.com:443", "https://example.com"),
        ("https://bücher.example:8443", "https://xn--bcher-kva.example:8443"),
        ("https://[2001:db8::1]:8443", "https://[2001:db8::1]:8443"),
    ],
)
def test_the_public_url_is_read_as_a_browser_would(typed, url):
    assert public_url({"AGENTIC_PUBLIC_URL": typed}) == url


@pytest.mark.parametrize(
    "typed",
    ["a.example", "http://a.example", "https://a.example/app", "https://", "https://a:b", "https://*", "https://me@a"],
)
def test_a_public_url_that_cannot_work_is_refused(typed):
    with pytest.raises(StartupError, match="AGENTIC_PUBLIC_URL must be https"):
        public_url({"AGENTIC_PUBLIC_URL": typed})


def test_a_proxy_is_named_by_its_address():
    with pytest.raises(StartupError, match=r"AGENTIC_TRUSTED_PROXIES.*'nginx'"):
        trusted_proxies({"AGENTIC_TRUSTED_PROXIES": "10.0.0.0/8, nginx"})


def test_the_public_host_is_allowed(tmp_path):
    env = {"AGENTIC_DATA_DIR": str(tmp_path), "AGENTIC_PUBLIC_URL": "https://a.example:8443"}
    code = "from agentic_site.settings import ALLOWED_HOSTS; print(ALLOWED_HOSTS[-1])"

    assert subprocess.check_output([sys.executable, "-c", code], env=env) == b"a.example\n"


@pytest.mark.parametrize(
    ("peer", "host", "forwarded", "seen"),
    [
        ("10.0.0.2", "a.example:8443", "100.64.0.7", ("https", "a.example:8443", "100.64.0.7")),
        ("10.0.0.2", "A.example", "192.0.2.1, fd7a::7", ("https", "a.example:8443", "fd7a::7")),
        ("10.0.0.2", "a.example:8443", "unknown", ("https", "a.example:8443", "10.0.0.2")),
        ("192.0.2.9", "a.example:8443", "100.64.0.7", ("https", "a.example:8443", "192.0.2.9")),
        ("10.0.0.2", "a.example:8600", "100.64.0.7", ("http", "a.example:8600", "10.0.0.2")),
    ],
)
def test_only_a_trusted_proxy_names_the_client(settings, peer, host, forwarded, seen):
    settings.PUBLIC_URL, settings.TRUSTED_PROXIES = "https://a.example:8443", [ip_network("10.0.0.0/24")]

    sent = as_sent(scope(peer, host=host, x_forwarded_for=forwarded, x_forwarded_proto="https", x_forwarded_host="b"))

    assert (sent["scheme"], headers_of(sent)["host"], sent["client"][0]) == seen


@pytest.mark.parametrize(("address", "env"), [("0.0.0.0", {}), ("127.0.0.1", {"AGENTIC_PUBLIC_URL": "https://a"})])
def test_a_short_token_is_for_this_machine_only(address, env):
    require_long_token("short", "127.0.0.1", {})
    require_long_token("x" * 16, address, env)
    with pytest.raises(StartupError, match="longer AGENTIC_TOKEN"):
        require_long_token("x" * 15, address, env)


def test_each_source_waits_ever_longer_up_to_a_limit_and_is_forgotten(settings, tmp_path, monkeypatch):
    settings.DATA_DIR = tmp_path

    waits = [throttle.count_guess(f"2001:db8::{number}") for number in range(30)]

    assert (waits[9:12], waits[-1]) == ([0, 0.25, 0.5], 4)
    assert throttle.count_guess("2001:db8:1::1") == throttle.count_guess("192.0.2.1") == 0
    later = time.time() + throttle.FORGOTTEN_AFTER_SECONDS + 1
    monkeypatch.setattr(time, "time", lambda: later)
    assert throttle.count_guess("2001:db8::1") == 0


@pytest.mark.parametrize(
    ("request_scope", "status", "is_guess"),
    [
        (scope(authorization="Bearer wrong"), 401, True),
        (scope(path="/login", query=b"code=1.2"), 401, True),
        (scope(authorization="Bearer right"), 200, False),
        (scope(path="/login"), 401, False),
        (scope(cookie="signed=out"), 401, False),
    ],
)
def test_only_a_refused_guess_waits_and_only_once_the_app_has_let_go(monkeypatch, request_scope, status, is_guess):
    happened = []

    async def application(scope, receive, send):
        await send({"type": "start", "status": status})
        await send({"type": "body"})
        happened.append("let go")

    async def send(message):
        happened.append(message["type"])

    monkeypatch.setattr(throttle, "count_guess", lambda address: happened.append("wait") or 0)
    asyncio.run(throttle.SlowRefusals(application)(request_scope, None, send))

    assert [each for each in happened if each != "let go"] == ["wait"] * is_guess + ["start", "body"]
    assert not is_guess or happened[0] == "let go"
