import time

import pytest
from django.test import Client

from agentic_site.access import links


@pytest.fixture
def code(api, settings):
    settings.PUBLIC_URL = "https://agentic.example"
    return api.post("/pairings").json()["url"].removeprefix("https://agentic.example/login?pair=")


def is_let_in(code):
    (phone := Client()).post("/login", {"pair": code})
    return phone.get("/inbox").status_code == 200


def test_a_code_signs_one_device_in_and_a_preview_does_not_use_it_up(api, client, code):
    assert "Pair this device" in client.get(f"/login?pair={code}").text
    assert client.get("/inbox").status_code == 401

    assert [is_let_in(code), is_let_in(code)] == [True, False]
    assert "has been used" in client.get(f"/login?pair={code}").text
    api.post("/devices/sign-out-others")
    assert not is_let_in(code)


def test_it_is_no_login_link_and_lasts_ten_minutes(client, code, settings, monkeypatch):
    assert client.get(f"/login?code={code}").status_code == 401
    assert not is_let_in(links.login_link("", settings.OWNER_TOKEN).partition("=")[2])

    later = time.time() + 601
    monkeypatch.setattr(time, "time", lambda: later)

    assert not is_let_in(code)


def test_it_has_an_address_that_a_phone_can_reach_or_says_how_to_get_one(owner, settings):
    def dialog():
        return owner.get("/device/new", headers={"Host": "127.0.0.1:8600"}).text

    assert ("Only this machine" in dialog(), "data:image/svg+xml" in dialog()) == (True, False)

    settings.ENVIRONMENT |= {"AGENTIC_BOUND_HOSTS": "box 127.0.0.1 192.0.2.7", "AGENTIC_BOUND_URL": "http://box:8600"}

    assert ("http://192.0.2.7:8600/login?pair=" in dialog(), "data:image/svg+xml" in dialog()) == (True, True)
