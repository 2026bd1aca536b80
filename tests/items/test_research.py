import json
import re
from pathlib import Path

import pytest

from items.research.findings import extract_findings, material, supported
from tasks.lib.markdown import plain_blocks
from tasks.lib.markdown_source import as_text
from tests.support.outside.http import Answer, article, redirect

FILLER = "Our office has moved to a larger building, and the canteen now serves soup on every weekday. " * 6
READERS = "In WAL mode SQLite lets readers go on while one writer appends to the log."
CHECKPOINT = "A checkpoint moves pages from the WAL back into the SQLite database after 1000 pages."


@pytest.fixture
def pages(outside, settings, tmp_path):
    settings.ENVIRONMENT["AGENTIC_ARTIFACTS_DIR"] = str(tmp_path / "artifacts")
    web = outside.web
    outside.search.results = [
        web.page("/canteen", article("Canteen", FILLER)),
        outside.intranet.page("/admin", "Private"),
        web.page("/away", redirect(f"{outside.intranet.url}/admin")),
        web.page("/wal", article("WAL [explained]", FILLER, READERS)),
        f"{web.url}/wal/?utm_source=x",
        f"{web.url}/gone",
        web.page("/checkpoints", article("Checkpoints", CHECKPOINT, READERS, FILLER)),
    ]
    return {"WAL [explained]": READERS, "Checkpoints": CHECKPOINT}


@pytest.mark.parametrize("engine", ["duckduckgo", "searxng"])
def test_each_finding_is_a_passage_of_the_source_that_it_cites(items, api, outside, pages, make, engine):
    api.patch("/settings", searxng_url=outside.search.url if engine == "searxng" else "")
    task = make()

    item = items.get(items.post("/research", topic="!w SQLite WAL mode", task_id=task))

    report, sources = map(Path, item["metadata_json"]["files"])
    sources = json.loads(sources.read_text())
    assert {each["title"]: each["quotes"] for each in sources} == {title: [text] for title, text in pages.items()}
    assert re.findall(r"^- (.+) \[(\d)\]$", item["content"], re.M) == [(READERS, "1"), (CHECKPOINT, "2")]
    assert (report.name, report.read_text().strip(), item["task_ids"]) == ("report.md", item["content"], [task])
    assert re.fullmatch(r"artifacts/\d{8}-[\d-]+_research", "/".join(report.parts[-3:-1]))
    assert (item["content"].count("is a private address"), "404" in item["content"]) == (2, True)
    assert outside.intranet.requests == []
    assert [each.values["q"] for each in outside.search.requests] == ["w SQLite WAL mode"]


def test_a_github_file_and_an_earlier_item_are_sources_too(items, outside, pages):
    outside.github.files["acme/shop:docs/db.md"] = (
        "# Storage\n\nThe shop keeps all of its orders in one `orders.db` file."
    )
    note = items.add("We decided last spring that every order is kept for seven whole years.")

    item = items.get(items.post("/research", topic="acme/shop:docs/db.md acme/shop:nope.md", item_ids=[note["id"]]))

    assert "for seven whole years. [1]" in item["content"]
    assert "in one orders.db file. [2]" in item["content"]
    assert "https://github.com/acme/shop/blob/HEAD/docs/db.md" in item["content"]
    assert ("nope.md: GitHub answered 404" in item["content"], outside.search.requests) == (True, [])


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        (Answer("", 202), "DuckDuckGo is limiting"),
        (Answer('<form id="challenge-form"></form>'), "DuckDuckGo is limiting"),
        (Answer('<div id="links"></div>'), "found nothing"),
        (Answer("<p>Redesigned</p>"), "no list of results"),
    ],
)
def test_a_throttled_search_is_not_taken_for_an_empty_one(items, outside, pages, tmp_path, answer, cause):
    outside.search.once(answer)

    item = items.get(items.post("/research", topic="SQLite WAL mode"))

    assert (cause in item["fetch_error"], item["is_fetching"], (tmp_path / "artifacts").exists()) == (
        True,
        False,
        False,
    )
    items.end_holds()
    assert READERS in items.refresh(item)["content"]


def test_pages_that_say_nothing_on_the_topic_give_no_findings(items, pages):
    assert "No source says anything" in items.get(items.post("/research", topic="Postgres vacuum"))["fetch_error"]


def test_a_quotation_is_shown_as_its_whole_sentence_and_keeps_its_sign():
    text = "First. It is not true that the latency changed by -5 percent. Last."
    cited = [{"source": 1, "quote": "the latency changed by 5 percent"}]
    claims = [{"text": f"Latency moved {each} percent.", "citations": cited} for each in ("5", "−5")]

    (finding,) = supported(claims, [material("A", "", text, True)])

    assert (finding.text, finding.quotes) == ("Latency moved −5 percent.", [(1, text[7:-6])])


def test_questions_advertisements_and_myths_are_no_findings():
    page = f"""{READERS}\n\nIs the WAL mode of SQLite really faster than the journal?\n
Subscribe to our newsletter for more on SQLite and WAL mode.\n\n## Common myths\n
- SQLite in WAL mode lets many writers work at the same time."""

    found = extract_findings("SQLite WAL mode", [material("A", "", page, False)])

    assert [each.quotes for each in found] == [[(1, READERS)]]


def test_an_agent_s_finding_stands_only_on_words_that_its_source_has():
    def claim(text, source, quote):
        return {"text": text, "citations": [{"source": source, "quote": quote}]}

    sources = [material("A", "", READERS, True), material("B", "", CHECKPOINT, True)]
    claims = [
        claim("A checkpoint comes after 1000 pages [7].", "2", CHECKPOINT.upper()),
        claim("A checkpoint comes after 5000 pages.", 2, CHECKPOINT),
        claim("Readers go on.", 2, READERS),
        claim("Readers go on.", 0, CHECKPOINT),
        claim("Readers are blocked.", 1, "SQLite blocks all readers while it writes."),
        claim("SQLite is the best.", 1, "SQLite"),
        claim("Bananas are yellow.", 1, READERS),
        *({"text": "Uncited"}, {"citations": 1}, "Text", None),
    ]

    assert [(each.text, each.quotes[0][0]) for each in supported(claims, sources)] == [
        ("A checkpoint comes after 1000 pages.", 2)
    ]


@pytest.mark.parametrize(
    "words", ["# a", "- b", "1. c", "> d", "[e](http://x) ![f](g)", "*h* _i_ j_k `l` ~~m~~", "<b> &amp; \\"]
)
def test_quoted_words_stay_text_in_a_report(words):
    assert plain_blocks(as_text(words)) == [words]


@pytest.mark.parametrize(
    ("library", "tag"), [("next-auth@5.0.0", "v5.0.0"), ("Next-Auth@5", "v5.10.0"), ("auth.js", None)]
)
def test_docs_are_those_of_the_library_and_version_that_was_named(items, outside, pages, settings, library, tag):
    settings.ENVIRONMENT["CONTEXT7_API_KEY"] = "ctx7sk-1"

    item = items.get(items.post("/library-docs", library=library))

    text, facts = (Path(each).read_text() for each in item["metadata_json"]["files"])
    assert json.loads(facts)["library"] == {"id": "/nextauthjs/next-auth", "title": "Auth.js", "version": tag}
    assert f"// /nextauthjs/next-auth{f'/{tag}' if tag else ''}\nconst help = ```;\n" in plain_blocks(text)
    assert ("They last 30 days." in text, text.strip()) == (True, item["content"])
    assert {each.headers["authorization"] for each in outside.context7.requests} == {"Bearer ctx7sk-1"}


@pytest.mark.parametrize(
    ("library", "answer", "cause"),
    [
        ("left-pad", None, "no library named “left-pad”. If you meant one of these"),
        ("next-auth@3", None, "no version 3"),
        ("next-auth", Answer({}, 202), "still indexing"),
        ("next-auth", Answer({}, 401), "CONTEXT7_API_KEY"),
        ("next-auth", Answer({}, 429, {"Retry-After": 30}), "Context7 is limiting"),
        ("next-auth", Answer({"codeSnippets": [], "infoSnippets": []}), "has nothing on that"),
    ],
)
def test_docs_that_cannot_be_had_say_why(items, outside, pages, library, answer, cause):
    outside.context7.once(answer, lambda request: answer and "libraryId" in request.values)

    assert cause in items.get(items.post("/library-docs", library=library))["fetch_error"]


def test_a_renamed_library_is_followed(items, outside, pages):
    outside.context7.once(Answer({"redirectUrl": "/new/name"}, 301))

    assert "// /new/name" in items.get(items.post("/library-docs", library="/old/name", limit=1))["content"]
