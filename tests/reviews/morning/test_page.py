import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from reviews.morning.dependencies import _names
from tests.support.repositories import git


@pytest.fixture
def hand_in(api, branch_off, checkout):
    git(checkout, "config", "user.name", "Dev")
    git(checkout, "config", "user.email", "dev@example.com")

    def hand_in(title="Add soup"):
        task = branch_off(title)
        (task["path"] / f"dish-{task['id']}").write_text("hot\n")
        api.patch(f"/tasks/{task['id']}", status="in_review")
        return task

    return hand_in


def test_the_queries_do_not_grow_with_the_list(api, owner, hand_in):
    def count():
        owner.get(f"/morning?task={first['id']}")
        with CaptureQueriesContext(connection) as queries:
            assert owner.get(f"/morning?task={first['id']}").status_code == 200
        return len(queries)

    first, second = hand_in(), hand_in()
    api.post(f"/tasks/{second['id']}/morning/approve")
    few = count()
    for _ in range(4):
        assert api.post(f"/tasks/{hand_in()['id']}/morning/approve").status_code == 200

    assert count() == few


def test_a_card_that_is_fetched_ahead_is_not_seen_and_its_text_stays_text(owner, hand_in):
    task = hand_in("<script>alert(1)</script>")

    assert "<script>alert" not in owner.get(f"/morning/{task['id']}").text
    assert owner.get(f"/task/{task['id']}/land").context["is_unseen"]


def test_an_agent_decides_nothing(agent_api, hand_in):
    paths = [f"/tasks/{hand_in()['id']}/morning/{verb}" for verb in ("approve", "take-back", "send-back")]

    assert {agent_api.post(each).status_code for each in [*paths, "/morning/land"]} == {403}


def test_with_nothing_waiting(owner, api):
    assert "No work waits" in owner.get("/morning?task=nonsense").text
    assert api.post("/morning/land").json()["detail"] == "No task is approved."


@pytest.mark.parametrize(
    ("path", "text", "names"),
    [
        ("package.json", '{"scripts": {"a": "b"}, "devDependencies": {"@x/y": "1"}}', {"@x/y"}),
        ("pyproject.toml", '[project]\ndependencies=["a>=1"]\n[project.optional-dependencies]\nx=["b[c]"]', {"a", "b"}),
        ("pyproject.toml", '[dependency-groups]\ndev=["a"]\n[tool.poetry.dependencies]\nb="1"', {"a", "b"}),
        ("Cargo.toml", '[package]\nname="x"\n[dev-dependencies]\na={version="1", features=["f"]}', {"a"}),
        ("requirements.txt", "# note\n-r base.txt\na==1 \\\n    --hash=x\n", {"a"}),
        (
            "go.mod",
            "module x.org/m\ngo 1.22\nrequire (\n\tx.org/a v1.0.0\n)\nrequire x.org/b v2.0.0",
            {"x.org/a", "x.org/b"},
        ),
    ],
)
def test_the_packages_of_a_manifest(path, text, names):
    assert _names(path, text) == names
