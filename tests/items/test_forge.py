import pytest

from items.errors import FetchFailed
from items.forges.base import Head
from items.forges.registry import forge_of, forge_of_remote
from items.models import Item
from items.services.items import add_item
from tests.support.outside.http import Answer
from tests.support.repositories import commit, git, make_repository

SHOP, FIX = "acme/shop", Head("acme/shop", "fix")


@pytest.fixture
def github(outside, db):
    return outside.github


@pytest.fixture
def forge(github):
    return forge_of_remote("git@github.com:acme/shop.git")


@pytest.fixture
def clone(github, tmp_path):
    """It is on the branch `fix`, two commits ahead. The project and two forks of it have both branches."""
    clone = make_repository(tmp_path / "clone")
    git(clone, "switch", "-c", "fix")
    commit(clone, {"app.py": "mine\n"}, "One")
    commit(clone, {"new.py": ""}, "Two")
    for name in (SHOP, "me/store", "acme/copy"):
        git(tmp_path, "clone", "--bare", clone, name)
        git(tmp_path / name, "symbolic-ref", "HEAD", "refs/heads/main")
        github.host(name, tmp_path / name, parent="" if name == SHOP else SHOP)
    return clone


def opened(forge, head=FIX, body="", is_draft=False):
    """The item, which has not been fetched."""
    return add_item(forge.open_pull_request(SHOP, head, "main", "Round once", body, is_draft))


def push_to_main(github, clone, files):
    git(clone, "switch", "main")
    commit(clone, files, "Theirs")
    git(clone, "push", github.hosted[SHOP].path, "main")


def test_a_remote_on_another_host_has_no_forge(forge):
    assert (forge.name, forge_of_remote("https://gitlab.com/acme/shop")) == ("GitHub", None)


def test_a_forks_parent_takes_one_request(forge, github, clone):
    assert [forge.parent_of(each) for each in ("me/store", SHOP)] == [SHOP, ""]
    assert len(github.requests) == 2


def test_branches_of_one_name_in_a_project_and_its_forks_each_have_their_own(forge, items, clone):
    heads = [Head(name, "fix") for name in ("acme/copy", "me/store", SHOP)]
    for head in heads:
        assert forge.find_pull_request(SHOP, head) == ""
        item = opened(forge, head)
        assert forge.find_pull_request(SHOP, head) == item.url
    items.work()

    found = Item.objects.order_by("pk").values_list("external_id", "metadata__head_project")
    assert list(found) == [(f"{SHOP}#{number}", head.project) for number, head in enumerate(heads, 1)]


def test_one_whose_answer_was_lost_is_not_opened_twice(forge, github, clone):
    github.once(lambda request: github.answer(request) and Answer(status=504))

    assert opened(forge) == opened(forge)
    assert len(github.issues) == 1


def test_it_is_edited_before_its_first_fetch(forge, github, clone):
    item = opened(forge, body="Text <!-- hidden -->")
    git(clone, "push", github.hosted[SHOP].path, "main:refs/heads/next")
    assert forge_of(item).read_body(item) == "Text <!-- hidden -->"

    forge.edit(item, body="", base="next")
    forge.request_reviews(item, ["@ben", "acme/core"])
    forge.add_labels(item, ["bug"])
    forge.add_labels(item, ["ui"])

    pull = github.issues[SHOP, 1]
    assert (pull["title"], pull["body"], pull["base"]["ref"]) == ("Round once", "", "next")
    assert (pull["requested_reviewers"][0]["login"], pull["requested_teams"]) == ("ben", [{"slug": "core"}])
    assert pull["labels"] == [{"name": "bug"}, {"name": "ui"}]


@pytest.mark.parametrize(
    ("branch", "base", "reason"),
    [("fix", "gone", "base (invalid)"), ("gone", "main", "head (invalid)"), ("main", "fix", "No commits between")],
)
def test_a_refusal_to_open_has_githubs_reason(forge, clone, branch, base, reason):
    with pytest.raises(FetchFailed) as failure:
        forge.open_pull_request(SHOP, Head(SHOP, branch), base, "Title", "", False)

    assert f"Validation Failed: {reason}" in str(failure.value)


@pytest.mark.parametrize(
    ("errors", "said"),
    [
        (["Too long", {"field": "title", "code": "missing_field"}], "No: Too long; title (missing field)"),
        ([{"message": "Bad ghp_not-a-real-token"}], "No: Bad …"),
        ("Just words", "No: Just words"),
        (None, "No"),
    ],
)
def test_every_form_of_reason_is_shown(forge, github, errors, said):
    github.once(Answer({"message": "No", "errors": errors}, 422))

    with pytest.raises(FetchFailed) as failure:
        opened(forge)

    assert str(failure.value).endswith(f". {said}")


@pytest.mark.parametrize("project", [SHOP, "me/store"])
@pytest.mark.parametrize(
    ("method", "subjects"),
    [("squash", ["Round once (#2)"]), ("merge", ["Merge pull request #2 from fix"]), ("rebase", ["Two", "One"])],
)
def test_it_merges_by_each_method(forge, items, github, clone, project, method, subjects):
    issue, head, origin = github.issue(), git(clone, "rev-parse", "fix"), github.hosted[SHOP].path
    item = opened(forge, Head(project, "fix"), "Closes acme/shop#1.")
    push_to_main(github, clone, {"other": ""})

    forge.merge(item, head, method)

    items.work()
    item.refresh_from_db()
    assert git(origin, "log", "--first-parent", "--format=%s", "main").split("\n") == [*subjects, "Theirs", "Start"]
    assert (item.state, issue["state"], git(origin, "show", "main:app.py")) == ("MERGED", "closed", "mine")
    assert item.metadata["merge_sha"] == git(origin, "rev-parse", "main")
    assert item.metadata["closed_at"] == item.metadata["merged_at"]


def test_a_refused_merge_says_why(forge, github, clone):
    item, seen = opened(forge, is_draft=True), git(clone, "rev-parse", "fix")
    with pytest.raises(FetchFailed, match=r"405.*still a draft"):
        forge.merge(item, seen, "squash")
    github.issues[SHOP, 1]["draft"] = False
    head = commit(clone, {"more": ""})
    git(clone, "push", github.hosted[SHOP].path, "fix")
    with pytest.raises(FetchFailed, match=r"409.*Head branch was modified"):
        forge.merge(item, seen, "squash")
    push_to_main(github, clone, {"app.py": "theirs\n"})
    with pytest.raises(FetchFailed, match=r"405.*not mergeable"):
        forge.merge(item, head, "squash")


def test_a_merge_without_an_answer_fails_only_if_it_did_not_happen(forge, github, clone):
    item, head = opened(forge), git(clone, "rev-parse", "fix")
    github.once(Answer(status=502))
    with pytest.raises(FetchFailed, match="502"):
        forge.merge(item, head, "squash")

    github.once(lambda request: github.answer(request) and Answer(status=502))
    forge.merge(item, head, "squash")

    assert github.issues[SHOP, 1]["merged_at"]


def test_a_conflict_is_unknown_until_github_has_computed_it(forge, items, github, clone):
    def has_conflict():
        return items.refresh({"id": item.pk})["metadata_json"]["has_conflict"]

    item = opened(forge)
    assert has_conflict() is False
    push_to_main(github, clone, {"app.py": "theirs\n"})
    github.computing = True
    assert has_conflict() is None
    github.computing = False
    assert has_conflict() is True
