"""The app behind nginx, as the manual sets it up."""

import re
import ssl
import sys
import time
from itertools import islice
from types import SimpleNamespace

import httpx
import pytest
from playwright.sync_api import expect
from websockets.exceptions import ConnectionClosed, InvalidStatus
from websockets.sync.client import connect

from agentic_site.access import sockets, throttle
from tests.support.accessibility import require_accessible
from tests.support.nginx import nginx
from tests.support.postgres import free_port
from tests.support.server import Server
from tests.support.terminals import Screen

IPHONE = "Mozilla/5.0 (iPhone; CPU iPhone OS 18_0 like Mac OS X) AppleWebKit/605.1.15 Version/18.0 Safari/604.1"


class Proxied(Server):
    def link(self):
        return self.post("/login-links")["url"]

    def visitor(self, address="127.0.0.1", **headers):
        transport = httpx.HTTPTransport(verify=self.trust, local_address=address)
        return httpx.Client(base_url=self.public, transport=transport, headers=headers, timeout=60, trust_env=False)

    def socket(self, path, origin=None, **headers):
        url = self.public.replace("https", "wss") + path
        return connect(url, ssl=self.trust, origin=origin or self.public, additional_headers=headers, proxy=None)

    def read_token(self):
        self.token = (self.data / "token").read_text().strip()
        self.http.headers["Authorization"] = f"Bearer {self.token}"


@pytest.fixture(scope="module")
def app(tmp_path_factory):
    folder, port = tmp_path_factory.mktemp("proxied"), free_port()
    public = f"https://localhost:{port}"
    with Proxied(folder, {"AGENTIC_PUBLIC_URL": f"{public}/"}) as app, nginx(folder, port, app.start().url):
        app.public, app.certificate = public, folder / "fullchain.pem"
        app.trust = ssl.create_default_context(cafile=app.certificate)
        yield app
    assert "Traceback" not in app.log.read_text()
    assert "code=" not in (folder / "access.log").read_text() + (folder / "error.log").read_text()


@pytest.fixture
def device(app, visit):
    def sign_in(path, **options):
        return visit(SimpleNamespace(url=app.public, login_link=app.link()), path, ignore_https_errors=True, **options)

    return sign_in


@pytest.mark.slow
def test_a_phone_writes_watches_and_types_until_the_laptop_signs_it_out(app, device):
    task = app.post("/tasks", title="Before")
    phone = device(f"/task/{task['id']}", user_agent=IPHONE, width=390)
    app.patch(f"/tasks/{task['id']}", title="Pushed over the socket")
    expect(phone.locator("main")).to_contain_text("Pushed over the socket")
    assert {cookie["secure"] for cookie in phone.context.cookies()} == {True}

    phone.goto("/settings/devices")
    require_accessible(phone)
    phone.goto(f"/process/{app.post('/terminals', cwd=str(app.home))['id']}")
    shown = phone.frame_locator("iframe.terminal").locator(".xterm-rows")
    expect(shown).to_contain_text(re.compile(r"[$#] "))
    phone.keyboard.type("echo far$((6*7))\n")
    expect(shown).to_contain_text("far42")

    laptop = device("/settings/devices")
    laptop.get_by_role("button", name="Sign out Safari on iPhone").click()

    expect(phone.get_by_role("heading", name="Log in to Agentic")).to_be_visible()
    expect(laptop.locator("main")).not_to_contain_text("iPhone")

    laptop.once("dialog", lambda question: question.accept())
    laptop.get_by_role("button", name="Rotate").click()
    expect(laptop.locator("#toasts")).to_contain_text("There is a new token")
    app.read_token()
    app.post("/tasks", title="Still live", status="in_progress")
    expect(laptop.get_by_role("link", name="Still live")).to_be_visible()


def test_rotating_cuts_off_the_old_token_and_all_that_came_of_it(app):
    old, link, task = {"Authorization": f"Bearer {app.token}"}, app.link(), app.post("/tasks", title="Watched")
    terminal = f"/terminal/{app.post('/terminals', cwd=str(app.home))['id']}"
    browser = app.visitor()
    browser.get(link)
    cookie = "; ".join(f"{name}={value}" for name, value in browser.cookies.items())
    afar = {"AGENTIC_API_URL": app.public, "AGENTIC_TOKEN": app.token, "SSL_CERT_FILE": str(app.certificate)}

    with (
        app.socket(terminal, Cookie=cookie) as by_cookie,
        app.socket("/live", **old) as by_token,
        app.visitor(**old).stream("GET", f"/api/tasks/{task['id']}/stream") as stream,
    ):
        screen, lines = Screen(by_cookie), filter(None, stream.iter_lines())
        app.patch(f"/tasks/{task['id']}", title="Not buffered")
        assert any(line.startswith("data:") for line in islice(lines, 5))

        new = app.json("token", "rotate", env=afar)["token"]

        for wait in (lambda: screen.until("never printed"), lambda: by_token.recv(60)):
            with pytest.raises(ConnectionClosed) as closed:
                wait()
            assert closed.value.rcvd.code == sockets.SIGNED_OUT
        time.sleep(sockets.RECHECK_SECONDS)
        app.read_token()
        app.json("task", "update", task["id"], "--title", "Not for the old token")
        assert next(lines, None) is None

    assert new == app.token
    refused = [browser.get("/"), browser.get(link), app.visitor(**old).get("/api/tasks")]
    assert [each.status_code for each in refused] == [401] * 3
    assert app.json("device", "list") == []


def test_only_the_public_origin_counts_and_this_machine_keeps_plain_http(app):
    token = {"Authorization": f"Bearer {app.token}"}
    plain = app.public.replace("https", "http")

    assert app.visitor(Origin=plain, **token).get("/api/tasks").status_code == 403
    with pytest.raises(InvalidStatus):
        app.socket("/live", origin=plain, **token)
    assert f"{app.public}/login?code=" in app.log.read_text()
    local = app.http.get(app.json("open", "--local")["url"], headers={"X-Forwarded-Proto": "https"})
    assert (local.url.host, local.status_code, "Secure" in local.headers["Set-Cookie"]) == ("127.0.0.1", 302, False)


def test_a_header_cannot_lead_an_open_path_to_another_page(app):
    app.post("/tasks", title="A private title", status="in_progress")

    answer = app.visitor(**{"Daphne-Root-Path": "/login"}).get("/login")

    assert (answer.status_code, "private" in answer.text) == (401, False)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux has more than one loopback address")
def test_guesses_are_slowed_by_the_real_address_and_the_right_token_still_opens(app):
    guesser = app.visitor("127.0.0.9")

    for number in range(throttle.FREE_GUESSES + 2):
        claimed = {"X-Forwarded-For": f"192.0.2.{number}"}
        answer = guesser.post("/login", data={"token": "wrong"}, headers=claimed)

    assert (answer.status_code, answer.elapsed.total_seconds() >= 2 * throttle.STEP_SECONDS) == (401, True)
    assert "127.0.0.9 keeps sending wrong tokens" in app.log.read_text()
    assert guesser.post("/login", data={"token": app.token}).status_code == 302
    assert app.get("/devices")[0]["address"] == "127.0.0.9"
