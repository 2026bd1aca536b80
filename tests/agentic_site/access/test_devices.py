import stat
from datetime import timedelta

import pytest
from django.contrib.sessions.models import Session
from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from agentic_site.access.models import Device
from tasks.models import Event
from tests.conftest import ApiClient

MAC = "Mozilla/5.0 (Macintosh; Intel Mac OS X 10_15_7) AppleWebKit/537.36 (KHTML, like Gecko)"
ANDROID = "Mozilla/5.0 (Linux; Android 10; K) AppleWebKit/537.36 (KHTML, like Gecko)"


@pytest.fixture
def sign_in(api):
    def sign_in(user_agent="", link=None):
        browser = Client(headers={"User-Agent": user_agent})
        browser.link = link or api.post("/login-links").json()["url"]
        browser.get(browser.link)
        return browser

    return sign_in


def is_in(browser):
    return browser.get("/api/tags").status_code == 200


@pytest.mark.parametrize(
    ("user_agent", "name"),
    [
        (f"{MAC} Version/18.0 Safari/605.1.15", "Safari on macOS"),
        (f"{MAC} Chrome/130.0.0.0 Safari/537.36 Edg/130.0.0.0", "Edge on macOS"),
        (f"{ANDROID} Chrome/130.0.0.0 Mobile Safari/537.36", "Chrome on Android"),
        ("Mozilla/5.0 (X11; Linux x86_64; rv:132.0) Gecko/20100101 Firefox/132.0", "Firefox on Linux"),
        ("curl/8.5" + "0" * 999, "curl"),
        ("", "Unknown browser"),
    ],
)
def test_a_device_is_named_after_its_browser(api, sign_in, user_agent, name):
    sign_in(user_agent)

    assert api.ids("/devices", "name") == [name]


def test_signing_out_ends_that_login_and_the_links_so_far(api, sign_in):
    phone, laptop = sign_in("Phone"), sign_in("Laptop")
    phone_id = api.ids("/devices")[1]

    assert api.delete(f"/devices/{phone_id}").status_code == 204

    assert (is_in(phone), is_in(laptop), is_in(sign_in(link=phone.link))) == (False, True, False)
    assert api.delete(f"/devices/{phone_id}").status_code == 404
    assert Event.objects.get().message == "Signed out Phone"
    assert is_in(sign_in())
    assert not is_in(sign_in(link=phone.link))


def test_the_page_signs_out_all_others_and_the_api_all(api, sign_in):
    browsers = [sign_in() for _ in range(3)]

    browsers[0].post("/device/others/sign-out")

    assert list(map(is_in, browsers)) == [True, False, False]
    assert api.post("/devices/sign-out-others").json() == {"signed_out": 1}
    assert not is_in(browsers[0])


def test_a_browser_signs_itself_out(owner):
    answer = owner.post(f"/device/{Device.objects.get().pk}/sign-out", follow=True)

    assert (answer.status_code, "Log in to Agentic" in answer.text) == (401, True)


def test_only_live_logins_are_listed_and_each_once(api, sign_in):
    again, left, lapsed = sign_in("Again"), sign_in("Left"), sign_in("Lapsed")

    again.get(again.link)
    left.post("/admin/logout/")
    Session.objects.filter(pk=lapsed.session.session_key).update(expire_date=timezone.now())

    assert (api.ids("/devices", "name"), is_in(lapsed)) == (["Again"], False)
    sign_in()
    assert Device.objects.count() == 2


def test_a_visit_is_noted_now_and_then(api, sign_in):
    browser = sign_in()
    browser.get("/api/tags", REMOTE_ADDR="192.0.2.1")
    assert api.ids("/devices", "address") == ["127.0.0.1"]

    Device.objects.update(seen_at=timezone.now() - timedelta(minutes=6))
    browser.get("/api/tags", REMOTE_ADDR="192.0.2.1")

    assert api.ids("/devices", "address") == ["192.0.2.1"]


def test_the_pages_show_no_cookie_and_cost_the_same_however_many(owner, sign_in):
    def cost():
        with CaptureQueriesContext(connection) as queries:
            owner.get("/settings/devices")
        return len(queries)

    cost()
    alone, other = cost(), sign_in("<script>alert(1)")

    assert cost() == alone
    for url in ("/settings/devices", "/api/devices", f"/admin/access/device/{Device.objects.first().pk}/change/"):
        assert "alert(1)" in (text := owner.get(url).text)
        assert other.session.session_key not in text
        assert url.startswith("/api") or "<script>alert" not in text


def test_rotating_keeps_only_the_browser_that_asked_and_the_runs(api, agent_api, sign_in, settings):
    laptop, phone = sign_in(), sign_in()

    for _time in range(2):
        laptop.post("/token/rotate")

    file = settings.DATA_DIR / "token"
    assert (is_in(laptop), is_in(phone), is_in(sign_in(link=laptop.link))) == (True, False, False)
    assert [each.get("/tags").status_code for each in (api, agent_api)] == [401, 200]
    assert len(ApiClient(file.read_text().strip()).ids("/devices")) == Session.objects.count() == 1
    assert (stat.S_IMODE(file.stat().st_mode), list(settings.DATA_DIR.glob(".draft-*"))) == (0o600, [])


def test_a_token_from_the_environment_is_not_rotated(api, owner, settings):
    settings.ENVIRONMENT["AGENTIC_TOKEN"] = str(settings.OWNER_TOKEN)

    answer = api.post("/token/rotate")

    assert (answer.status_code, "AGENTIC_TOKEN" in answer.text, is_in(owner)) == (409, True, True)


def test_a_cookie_from_before_a_new_token_is_not_revived_by_signing_in_again(sign_in, settings):
    browser, copy = sign_in(), Client()
    copy.cookies[settings.SESSION_COOKIE_NAME] = browser.session.session_key
    settings.OWNER_TOKEN = "another"

    browser.post("/login", {"token": "another"})

    assert (is_in(browser), is_in(copy)) == (True, False)


def test_an_emptied_token_file_lets_nobody_in(owner, settings):
    (file := settings.DATA_DIR / "token").write_text("\n")
    try:
        assert (is_in(owner), ApiClient("").get("/tags").status_code) == (False, 401)
        assert Client().post("/login", {"token": ""}).status_code == 401
    finally:
        file.unlink()
