import random
from urllib.parse import quote

import pytest

from tests.support.server import eventually

TEXTS = {
    "accents": "Réparer l’été à Łódź, Straße",
    "cjk": "修复东京的登录页面 ログイン 검색",
    "code": "getUserById fails in auth_service.py on CI",
    "hindi": "लॉगिन ठीक करें",
}


def found(api, query, key="title"):
    return api.ids(f"/search?q={quote(query)}", key)


@pytest.mark.parametrize(
    ("query", "text"),
    [
        *((each, "accents") for each in ("reparer", "ÉTÉ", "e\u0301te\u0301", "lodz", "strasse", "l'été")),
        *((each, "cjk") for each in ("东京", "京", "登录页", "ログ", "ﾛｸﾞｲﾝ", "검색")),
        *((each, "code") for each in ("userby", "service.py", "auth-service", "ci", "CI user", '"fails in"')),
        ("ठीक", "hindi"),
        *((each, None) for each in ("京东", '"in fails"', "user reparer", "il", "?!")),
    ],
)
def test_accents_cjk_and_parts_of_identifiers_are_found(api, make, query, text):
    for title in TEXTS.values():
        make(title)

    assert found(api, query) == api.ids(f"/tasks?q={quote(query)}", "title") == ([TEXTS[text]] if text else [])


def test_any_text_is_a_valid_query(api, owner, make):
    make("NEAR and OR, not *")
    draw, pieces = (
        random.Random(4),
        [*"\"'*^:(){}-+%_\\ \n“”\u0301\ufeff😀京", "AND", "OR", "NOT", "NEAR(", "title:", "x" * 500],
    )

    for _ in range(150):
        query = quote("".join(draw.choices(pieces, k=draw.randint(0, 12))))
        assert api.get(f"/search?q={query}").status_code == 200
    assert owner.get("/search?q=%00near").status_code == owner.get("/palette?q=%00").status_code == 200


def test_a_title_ranks_first_and_a_snippet_shows_the_place(api, owner, make):
    deep = make("Other", description="Filler words. " * 300 + "The Zébra <b>crossing</b> is here. " + "More. " * 100)
    closed, titled = make("Zebra crossing", status="done"), make("Zebra crossing")

    hits = api.get("/search?q=zebra").json()

    assert [hit["id"] for hit in hits] == [titled, closed, deep]
    assert hits[2]["snippet"].startswith("…")
    assert "The Zébra <b>crossing</b> is here." in hits[2]["snippet"]
    assert "The <mark>Zébra</mark> &lt;b&gt;" in owner.get("/search?q=zebra").text


def test_the_index_follows_edits(api, make):
    pk = make("Old words")
    api.patch(f"/tasks/{pk}", title="New", add_tags=["walrus"])
    api.post(f"/tasks/{pk}/checks", text="Heron")
    comment = api.post(f"/tasks/{pk}/comments", text="Otter").json()

    assert [found(api, word, "kind") for word in ("old", "walrus", "heron", "otter")] == [
        [],
        ["task"],
        ["task"],
        ["comment"],
    ]
    api.delete(f"/comments/{comment['id']}")
    assert found(api, "otter") == []


def test_a_transcript_is_found_once_and_by_an_agent_only_in_its_own_task(server):
    task = server.new_task()
    run = server.ended(server.prompt(task, ["say", "The quokka" + " is here.\n\n" * 3000 + "quokka"]))

    hits = eventually(lambda: server.json("search", "quokka"))

    assert [(hit["kind"], hit["id"], hit["task_id"]) for hit in hits] == [("run", run["id"], task["id"])]
    searching = ["shell", "agentic search quo''kka"]
    assert server.said(server.ended(server.prompt(server.new_task(), searching))) == "[]\n"
    assert '"kind": "run"' in server.said(server.ended(server.prompt(task, searching)))


def test_a_word_that_is_still_being_typed_and_a_number_find_their_task(api, make):
    login, _other = make("Fix login"), make("Fix totals")

    assert api.ids("/tasks?q=fix l") == api.ids(f"/tasks?q=%23{login}") == api.ids(f"/search?q=%23{login}") == [login]


def test_the_palette_finds_comments_and_pages(api, owner, make):
    comment = api.post(f"/tasks/{make()}/comments", text="Ask the <b>walrus</b>").json()

    found = owner.get("/palette?q=walrus").text

    assert (f"#comment-{comment['id']}" in found, "&lt;b&gt;<mark>walrus</mark>" in found) == (True, True)
    for words, url in {"board": "/?view=board", "inbox": "/inbox", "totals": "/monitor/totals"}.items():
        assert f'data-url="{url}"' in owner.get(f"/palette?q={words}").text
    listed = owner.get("/palette?q=board&has=keys").text
    assert listed.index("Tasks: board") < listed.index("Keyboard shortcuts")
