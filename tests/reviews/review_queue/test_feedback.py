import pytest


def ids(api, query=""):
    return [each["feedback_id"] for each in api.get(f"/feedback?{query}").json()["items"]]


def needs(api):
    return [each["reason"] for each in api.get("/inbox").json()["suggestions"] if each["kind"] == "undecided_feedback"]


@pytest.fixture
def cards(store):
    store.feedback("comment-1", recommendation="implement", decision="Defer")
    store.feedback("review-2", kind="review", author="cy", recommendation="reject")
    store.feedback("comment-3", 2)
    store.feedback("comment-4", 1, "acme/web")
    store.write("gh-pr-view.md", "#2 Old\nMERGED • opened by me • 1 comment(s)\n", 2)


def test_every_filter(api, cards):
    assert ids(api) == ["review-2", "comment-3", "comment-4", "comment-1"]
    for query, found in {
        "pr=acme/shop%232": ["comment-3"],
        "repository=acme/web": ["comment-4"],
        "author=cy": ["review-2"],
        "recommendation=reject,implement": ["review-2", "comment-1"],
        "status=defer": ["comment-1"],
        "kind=review": ["review-2"],
        "state=closed": ["comment-3"],
        "state=active&author=ben": ["comment-4", "comment-1"],
    }.items():
        assert ids(api, query) == found, query


@pytest.mark.parametrize(
    ("grouping", "groups"),
    [
        ("", ["acme/shop#1", "acme/web#1"]),
        ("repository", ["acme/shop", "acme/web"]),
        ("author", ["cy", "ben"]),
        ("recommendation", ["reject", "", "implement"]),
        ("status", ["pending", "defer"]),
        ("kind", ["review", "review-comment"]),
        ("none", [""]),
    ],
)
def test_every_grouping_with_closed_ones_hidden(owner, cards, grouping, groups):
    shown = owner.get(f"/feedback?group={grouping}").context["page"].rows

    assert (list(dict.fromkeys(each.group.name for each in shown)), len(shown)) == (groups, 3)


def test_a_closed_one_is_marked(owner, cards):
    assert owner.get("/feedback?state=all").text.count("Closed PR</span>") == 1


def test_headings_in_code_are_no_sections_and_times_are_utc(api, store):
    body = "# Title\n## Other\nLast\n## suggested change\n```sh\n# A comment\n## Analysis\n```\n## Comment\nFirst\n"
    store.feedback("comment-1", body=body, created_at="2026-03-05 09:30:00", analyzed_at="'2026-03-05T12:00:00+02:00'")

    found = api.get("/feedback/comment-1").json()

    assert list(found["sections"].items()) == [
        ("Comment", "First"),
        ("Suggested change", "```sh\n# A comment\n## Analysis\n```"),
        ("Other", "Last"),
    ]
    assert (found["title"], found["created_at"], found["analyzed_at"]) == (
        "Title",
        "2026-03-05T09:30:00Z",
        "2026-03-05T10:00:00Z",
    )
    assert (found["repo"], found["pr"]) == ("acme/shop", "1")


@pytest.mark.parametrize(
    ("text", "cause"), [("# Only a title\n", "no frontmatter"), ("---\nkind: rev", "half written")]
)
def test_a_file_that_cannot_be_read_is_listed_and_is_not_written(api, owner, store, text, cause):
    path = store.write("feedback/comment-1.md", text)

    response = api.post("/feedback/comment-1/decision", decision="defer")

    assert (response.status_code, cause in response.text, path.read_text()) == (422, True, text)
    assert cause in api.get("/feedback").json()["problems"][0]["cause"]
    assert cause in owner.get("/feedback").text


def test_a_wrong_id_or_decision_is_refused_and_one_id_in_two_places_needs_its_pull_request(api, store):
    paths = [store.feedback("comment-1", number) for number in (1, 2)]

    assert api.post("/feedback/comment-9/decision", decision="defer").status_code == 404
    assert api.post("/feedback/comment-1/decision", decision="later").status_code == 422
    assert "acme/shop#1, acme/shop#2" in api.post("/feedback/comment-1/decision", decision="defer").json()["detail"]
    api.post("/feedback/comment-1/decision?pr=acme/shop%232", decision="defer")
    assert ["decision: defer" in each.read_text() for each in paths] == [False, True]


def test_undecided_feedback_of_open_pull_requests_is_in_the_inbox_until_it_is_decided(api, cards):
    assert needs(api) == ["1 comment awaits your decision."] * 2

    api.post("/feedback/review-2/decision", decision="decline")
    assert len(needs(api)) == 1
    api.post("/feedback/review-2/decision", decision=None)
    assert len(needs(api)) == 2


def test_more_feedback_undoes_a_dismissal(api, owner, store):
    store.feedback("comment-1")
    entry = owner.get("/inbox").context["sections"][0][1][0]
    owner.post(f"/inbox/undecided_feedback/{entry.row.pk}/dismiss")
    assert needs(api) == []

    store.feedback("comment-2")
    assert needs(api) == ["2 comments await your decision."]
