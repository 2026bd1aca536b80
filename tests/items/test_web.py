"""Web pages, Drive and files."""

import gzip

import pytest

from tests.support.outside.http import Answer, article, redirect
from tests.support.outside.others import SIGN_IN

PROSE = "Rounding each share down loses the cents that are left over, so hand those out one by one. " * 7
PLAIN = {"Content-Type": "text/plain"}


@pytest.mark.parametrize(
    "answer",
    [
        Answer(article("Café prices", PROSE + "Voilà.")),
        Answer(
            article("Café prices", PROSE + "Voilà.").encode("cp1252"),
            headers={"Content-Type": "text/html; charset=latin1"},
        ),
        Answer(
            ("<meta charset=latin1>" + article("Café prices", PROSE + "Voilà.")).encode("cp1252"),
            headers={"Content-Type": "text/html"},
        ),
        Answer(gzip.compress(article("Café prices", PROSE + "Voilà.").encode()), headers={"Content-Encoding": "gzip"}),
    ],
)
def test_a_page_is_stored_as_its_readable_text(items, outside, answer):
    item = items.add(outside.web.page("/a", answer))

    assert (item["title"], item["content"]) == ("Café prices", PROSE + "Voilà.")


def test_an_article_about_logins_is_no_login_page(items, outside):
    page = article("How to build a login form", PROSE, "<input type=password>")

    assert items.add(outside.web.page("/blog/login-forms", page))["fetch_error"] is None
    outside.web.page("/docs/oauth2/scopes", article("Scopes", PROSE))
    assert items.add(outside.web.page("/scopes", redirect("/docs/oauth2/scopes")))["title"] == "Scopes"


def test_an_article_keeps_its_warnings_and_powers(items, outside):
    page = (
        f"<article><p>{PROSE} Up to 10<sup>6</sup> rows.</p><aside><p>Never do this on a replica.</p></aside></article>"
    )

    text = items.add(outside.web.page("/a", page))["content"]

    assert ("10^6 rows" in text, "Never do this on a replica." in text) == (True, True)


FAULTS = {
    "404 Not Found": Answer("Gone", 404),
    "may need a login": Answer("No", 403),
    "asks for a login": Answer(SIGN_IN),
    "asks for a login;": Answer("<title>Anmelden</title><p>Bitte anmelden.</p><input TYPE=Password>"),
    "asks for a login; paste": redirect("/users/sign_in?next=/a"),
    "asks for a login; paste its": Answer("<title>Session expired</title><button>Continue with SSO</button>"),
    "asks for a login; paste its text": Answer(f"<h1>Sign in to Acme</h1><input type=email><p>{PROSE}</p>"),
    "page asks for a login": Answer(f"<h1>Anmelden</h1><form><input type=password></form><p>{PROSE}</p>"),
    "no readable": Answer("<title>App</title><body><p>Loading...</p>"),
    "has no readable": Answer('<meta http-equiv=Refresh content="0; url=/b"><p>This page has moved.</p>'),
    "an empty reply": Answer(" "),
    "no readable text": Answer("<title>App</title><body><div id=root></div><noscript>Enable JavaScript.</noscript>"),
    "not text (application/pdf)": Answer(b"%PDF-1.7", headers={"Content-Type": "application/pdf"}),
    "not text (text/plain)": Answer(b"\x7fELF\0\0", headers=PLAIN),
    "over 10 MB": Answer(b"x" * 11_000_000, headers=PLAIN),
    "over 10 MB, which": Answer(gzip.compress(b"x" * 50_000_000), headers={"Content-Encoding": "gzip"}),
    "over 60,000 elements": Answer("<br>" * 70_000),
    "broke off": Answer("Half", headers={"Content-Length": 100}),
    "in a circle": redirect("/a"),
    "no web page": redirect("ftp://127.0.0.1/a"),
}


@pytest.mark.parametrize("cause", FAULTS)
def test_a_bad_page_names_its_cause_and_leaves_the_last_good_text(items, outside, cause):
    item = items.add(outside.web.page("/a", article("Prices", PROSE)))
    outside.web.page("/a", FAULTS[cause])
    outside.web.page("/users/sign_in", article("Welcome", PROSE))

    failed = items.refresh(item)

    assert cause in failed["fetch_error"]
    assert failed | {"fetch_error": None} == item


def test_a_long_text_says_where_it_was_cut(items, outside):
    content = items.add(outside.web.page("/log.txt", "x" * 300_000, headers=PLAIN))["content"]

    assert (len(content), content.endswith("of its 300,000 characters are kept.]")) == (200_000, True)


def test_only_a_person_s_own_link_reaches_a_private_address(items, agent_items, outside):
    secret, port = outside.intranet.page("/wiki", article("Wiki", PROSE)), outside.intranet.url.rpartition(":")[2]
    by_agent = [agent_items.add(f"http://{host}:{port}/wiki") for host in ("127.0.0.1", "localhost", "2130706433")]
    redirected = items.add(outside.web.page("/short", redirect(secret)))
    items.post("/items/refresh-source/url")

    for item in [*by_agent, redirected]:
        assert "is a private address" in items.refresh(item)["fetch_error"]
    assert outside.intranet.requests == []

    mine = items.add(secret)
    assert (mine["title"], mine["fetch_error"]) == ("Wiki", None)
    assert "is a private address" in agent_items.refresh(mine)["fetch_error"]
    assert "is a private address" in items.add(outside.intranet.page("/old", redirect("/wiki")))["fetch_error"]
    assert [each.path for each in outside.intranet.requests] == ["/wiki", "/old"]


def test_a_shared_drive_document_needs_no_token_and_a_private_one_says_so(items, outside, settings):
    shared = items.add(outside.drive.document("Café plan", "Round once.\r\nThen ship."))
    private = items.add(outside.drive.document("Budget", "# Costs", is_shared=False))

    assert (shared["title"], shared["content"]) == ("Café plan", "Round once.\nThen ship.")
    assert ("is private" in private["fetch_error"], private["content"]) == (True, "")
    settings.ENVIRONMENT["AGENTIC_DRIVE_TOKEN"] = "expired"
    assert "refused the token" in items.refresh(private)["fetch_error"]
    settings.ENVIRONMENT["AGENTIC_DRIVE_TOKEN"] = outside.drive.TOKEN
    assert [items.refresh(private)[name] for name in ("title", "content")] == ["Budget", "# Costs"]


def test_a_sheet_s_tab_is_read_as_that_tab(items, outside):
    sheet = outside.drive.document("Prices", "a,b").replace("/document/", "/spreadsheets/")

    first, second = items.add(sheet + "#gid=0"), items.add(sheet + "#gid=77")

    assert first["id"] != second["id"]
    assert [each.values.get("gid") for each in outside.drive.requests] == [None, "77"]


def test_a_pasted_text_outlasts_passes_and_is_kept_when_a_fetch_replaces_it(items, api, outside, make):
    url, task = outside.web.url + "/later", make()
    item = items.add(url, task)
    api.patch(f"/items/{item['id']}", content="What I copied", title="Mine")
    outside.web.page("/later", article("Theirs", PROSE))

    items.post("/items/refresh-source/url")
    assert items.add(url)["content"] == "What I copied"

    assert [items.refresh(item)[name] for name in ("title", "content")] == ["Mine", PROSE.strip()]
    assert "What I copied" in api.get(f"/tasks/{task}/timeline").text
    assert api.patch(f"/items/{item['id']}", content="Other").status_code == 409
    assert api.patch(f"/items/{item['id']}", title="").json()["title"] == "Theirs"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("end", ["\r\n", "\r"])
def test_a_file_reads_the_same_however_it_was_saved(items, tmp_path, encoding, end):
    (file := tmp_path / "my nötes.md").write_bytes(f"Café{end}menu{end}".encode(encoding))
    (tmp_path / "link").symlink_to(file)

    item = items.add(str(file))

    assert (item["source"], item["title"], item["content"]) == ("file", "my nötes.md", "Café\nmenu")
    assert {items.add(each)["id"] for each in (file.as_uri(), f"'{file}'", str(tmp_path / "link"))} == {item["id"]}


def test_a_file_that_is_no_unicode_text_or_is_gone_says_so(items, tmp_path):
    (file := tmp_path / "notes.txt").write_text("Good")
    item = items.add(str(file))

    for content in ("Café".encode("cp1252"), b"\x89PNG\0\0"):
        file.write_bytes(content)
        assert "save it as UTF-8" in items.refresh(item)["fetch_error"]
    file.unlink()
    assert "There is no file" in items.refresh(item)["fetch_error"]
    assert items.get(item)["content"] == "Good"


def test_an_agent_has_no_file_read_for_it_and_changes_no_person_s_item(items, api, agent_api, tmp_path, settings):
    (file := tmp_path / "private.txt").write_text("Private")

    assert agent_api.post("/items", url=str(file)).json()["source"] == "note"
    assert agent_api.post("/items", url=file.as_uri()).status_code == 403
    assert agent_api.post(f"/items/{items.add(str(file))['id']}/refresh").status_code == 403
    assert agent_api.patch(f"/items/{items.add('My note')['id']}", content="Its note").status_code == 403
    assert "own files" in api.post("/items", url=str(settings.DATA_DIR / "token")).text
