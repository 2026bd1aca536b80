import pytest

from items.net.addresses import is_public
from items.references import github_repository_of, read_reference
from items.services.items import add_items
from tasks.lib.errors import Invalid

# What it is, and all the ways to write it. Different rows are different items.
SPELLINGS = {
    ("github", "acme/shop#12"): [
        "https://github.com/acme/shop/issues/12",
        "https://github.com/acme/shop/pull/12",
        "http://www.github.com/Acme/SHOP/issues/12/",
        "HTTPS://GITHUB.COM/acme/shop/issues/012",
        "github.com/acme/shop/issues/12#issuecomment-99",
        "https://github.com/acme/shop/pull/12/files?diff=split#r1",
        "https://github.com/acme/shop/pull/12.diff",
        "https://api.github.com/repos/acme/shop/pulls/12",
        "  <https://github.com/acme/shop/issues/12>\r\n",
        "[the bug](https://github.com/acme/shop/issues/12)",
        "https://github.com/acme/shop/issues/12.",
        "https://github.com/acme/shop/issues/12).",
        "acme/shop#12",
    ],
    ("github", "acme/shop#120"): ["https://github.com/acme/shop/issues/120"],
    ("github", "acme/shop.js@0123abc"): [
        "https://github.com/acme/shop.js/commit/0123abc",
        "https://github.com/acme/shop.js/pull/12/commits/0123ABC",
        "https://github.com/acme/shop.js/commit/0123abc.patch",
        "acme/shop.js@0123abc",
    ],
    ("slack", "C123:1700000000123456"): [
        "https://acme.slack.com/archives/C123/p1700000000123456",
        "https://acme.slack.com/archives/C123/p1700000099000001?thread_ts=1700000000.123456&cid=C123",
        "https://acme.enterprise.slack.com/archives/C123/p1700000000123456/",
        "https://app.slack.com/client/T999/C123/thread/C123-1700000000.123456",
        "<https://acme.slack.com/archives/C123/p1700000000123456|a thread>",
        "acme.slack.com/archives/c123/p1700000000123456",
    ],
    ("gdrive", "1Ab_c-D"): [
        "https://docs.google.com/document/d/1Ab_c-D/edit?usp=sharing#heading=h.1",
        "https://docs.google.com/document/u/1/d/1Ab_c-D",
        "https://docs.google.com/a/acme.com/document/d/1Ab_c-D/view",
        "https://drive.google.com/file/d/1Ab_c-D/view",
        "https://drive.google.com/open?id=1Ab_c-D",
    ],
    ("gdrive", "1ab_c-d"): ["https://docs.google.com/spreadsheets/d/1ab_c-d"],
    ("url", "https://example.com/café?a=1&b=2"): [
        "https://example.com/café?a=1&b=2",
        "http://www.Example.com:80/caf%C3%A9/?b=2&a=1#top",
        "https://me:secret@example.com:443/caf%c3%a9?a=1&utm_source=x&b=2&fbclid=y",
        "example.com/x/../café?a=1&b=2",
    ],
    ("url", "https://example.com/Café?a=1&b=2"): ["https://example.com/Café?a=1&b=2"],
    ("url", "https://example.com/café?a=2&b=2"): ["https://example.com/café?a=2&b=2"],
    ("url", "https://example.com"): ["example.com", "https://example.com/", "www.example.com#/"],
    ("url", "https://example.com/Acme_(shop)_Inc.#Prices"): ["https://example.com/Acme_(shop)_Inc.#Prices"],
    ("url", "https://example.com/#/inbox"): ["https://example.com/#/inbox"],
    ("url", "https://github.com/acme/shop"): ["https://github.com/acme/shop"],
    ("url", "https://github.com.evil.example/acme/shop/issues/12"): [
        "https://github.com.evil.example/acme/shop/issues/12"
    ],
    ("url", "https://notslack.com/archives/C123/p1700000000123456"): [
        "https://notslack.com/archives/C123/p1700000000123456"
    ],
}


def test_all_spellings_of_a_resource_are_one_item(api):
    found = {
        name: [api.post("/items", url=each, fetch=False).json() for each in spellings]
        for name, spellings in SPELLINGS.items()
    }

    for name, same in found.items():
        assert (same[0]["source"], same[0]["external_id"] or same[0]["url"]) == name
        assert [each["id"] for each in same] == [same[0]["id"]] * len(same), name
    assert len(api.get("/items").json()) == len(SPELLINGS)
    assert "secret" not in api.get("/items").text


@pytest.mark.parametrize(
    "text",
    [
        "README.md",
        "app.py",
        "src/app.py",
        "/api/users returns 500",
        "see https://example.com",
        "javascript:alert(1)",
        "#12",
        "~/no/such/file\nhttp://[::1\nare both broken",
    ],
)
def test_what_only_looks_like_a_link_is_a_note_and_notes_never_merge(api, text):
    first, second = (api.post("/items", url=text).json() for _ in range(2))

    assert (first["source"], first["content"], first["url"]) == ("note", text, None)
    assert first["id"] != second["id"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (" ", "Paste a link"),
        ("acme/shop#1\nacme/shop#2", "several links"),
        ("https://", "not a valid URL"),
        ("http://[::1", "not a valid URL"),
        ("https://example.com:99999/", "not a valid URL"),
        ("https://example.com/" + "x" * 4000, "at most 4,000"),
        ("file:///no/such/file", "There is no file"),
        ("x " * 100_001, "at most 200000"),
    ],
    ids=lambda text: text[:25],
)
def test_bad_input_names_its_cause(api, text, cause):
    response = api.post("/items", url=text)

    assert (response.status_code, cause in response.json()["detail"]) == (400, True)


def test_under_github_enterprise_only_its_own_links_go_to_its_api(db, settings):
    settings.ENVIRONMENT["AGENTIC_GITHUB_API_URL"] = "https://git.acme.example/api/v3/"

    assert read_reference("https://git.acme.example/acme/shop/pull/1").source == "github"
    assert read_reference("https://github.com/acme/shop/pull/1").source == "url"
    assert read_reference("acme/shop#1").url == "https://git.acme.example/acme/shop/issues/1"


def test_a_remote_is_read_in_each_of_git_s_forms(db):
    remotes = [
        "git@github.com:acme/shop.git",
        "https://github.com/acme/shop/",
        "ssh://git@ssh.github.com:443/acme/shop",
    ]

    assert {github_repository_of(each) for each in [*remotes, "git@github.com-work:acme/shop"]} == {"acme/shop"}
    assert github_repository_of("https://gitlab.com/acme/shop.git") == ""


def test_only_addresses_on_the_internet_are_public():
    private = "127.0.0.1 10.1.2.3 172.16.0.1 192.168.1.1 169.254.1.1 100.64.0.1 0.0.0.0 224.0.0.1 ::1 :: fe80::1%eth0"
    wrapped = "fd00::1 fec0::1 ::ffff:127.0.0.1 ::10.0.0.1 64:ff9b::a00:1 2002:7f00:1::"

    assert [each for each in f"{private} {wrapped}".split() if is_public(each)] == []
    assert all(map(is_public, ["1.1.1.1", "2606:4700::1111", "64:ff9b::101:101"]))


@pytest.mark.parametrize("typed", ["{}/notez.md", "{}/My notes/plan.md", "{}/Makefil", "/hmoe/pat/a.md"])
def test_a_mistyped_path_is_refused_and_no_note(api, tmp_path, typed):
    assert "There is no file" in api.post("/items", url=typed.format(tmp_path)).json()["detail"]


def test_one_mistyped_path_in_a_list_is_refused(db, tmp_path):
    (tmp_path / "a.md").write_text("A")

    with pytest.raises(Invalid, match=r"no file .*b\.md"):
        add_items(f"{tmp_path}/a.md\n{tmp_path}/b.md")
