"""A stack lands from the bottom up, in whatever order it was approved."""

import pytest

from tests.support.projects import waiting_for
from tests.support.repositories import git
from tests.support.server import eventually

HISTORIES = {
    "squash": ["Third", "Second", "First"],
    "rebase": ["Third", "Draft of Second", "First"],
    "merge": ["Merge", "Third", "Merge", "Draft of Second", "Merge", "First"],
}


@pytest.mark.slow
@pytest.mark.parametrize("method", HISTORIES)
def test_a_chain_approved_from_the_top_is_queued_at_once_and_leaves_a_clean_history(stacks, method, tmp_path):
    stacks.rules(method=method)
    before = len(stacks.log())
    first = stacks.add("First", {"a.txt": "1\n"})
    second = stacks.add("Second", {"a.txt": "1\n2\n"}, first, commits=True)
    third = stacks.add("Third", {"a.txt": "1\n2\n3\n"}, second)
    stacks.fly(max=1)
    stacks.waits(first, second, third)
    for task, below in ((third, second), (second, first)):
        stacks.answer(task, "approve")
        stacks.reaches(task, "blocked", f"It is approved, and waits for #{below['id']} to land.")
    stacks.waits(stacks.add("Other", {"other.txt": "1"}))  # They hold no place.
    stacks.hook("pre-commit", waiting_for(tmp_path))

    stacks.answer(first, "approve")

    eventually(lambda: stacks.server.get(f"/landings?task_id={third['id']}"))
    assert stacks.status(first) != "done"
    (tmp_path / "go").touch()
    stacks.reaches(third, "done")
    assert [each.partition(" branch")[0] for each in stacks.log()[:-before]] == HISTORIES[method]
    assert set(stacks.log("%an")[:-before]) == set(stacks.log("%an")[:1])
    assert (git(stacks.checkout, "show", "main:a.txt"), stacks.turns(first, second, third)) == ("1\n2\n3", [1, 1, 1])
    assert (stacks.worktrees(third), stacks.changes(third)[0]["interventions"]) == ([], [])


@pytest.mark.slow
def test_when_the_landing_below_fails_those_above_wait_again_with_their_approval(stacks, chain, tmp_path):
    first, second, third = chain
    stacks.they_push({"broken.txt": "1"})
    stacks.hook("pre-commit", f"{waiting_for(tmp_path)}; test ! -e extra.txt")
    stacks.will(first, {"extra.txt": None})
    for task in chain:
        stacks.answer(task, "approve")
    eventually(lambda: stacks.server.get(f"/landings?task_id={third['id']}"))

    (tmp_path / "go").touch()

    stacks.holds(third, "extra.txt", None)
    stacks.waits(first)
    stacks.reaches(third, "blocked", "It is approved")
    stacks.answer(first, "approve")
    stacks.closed(third)
    assert (stacks.log()[:3], stacks.turns(second, third)) == (["Third", "Second", "First"], [1, 1])


@pytest.mark.slow
def test_cancelling_a_task_in_the_queue_keeps_those_above_it_from_landing(stacks, chain, tmp_path):
    first, second, third = chain
    before = stacks.log()
    stacks.hook("pre-commit", waiting_for(tmp_path))
    for task in chain:
        stacks.answer(task, "approve")
    eventually(lambda: stacks.server.get(f"/landings?task_id={third['id']}"))

    stacks.server.patch(f"/tasks/{first['id']}", status="cancelled")
    (tmp_path / "go").touch()

    stacks.reaches(second, "parked", "was cancelled")
    stacks.reaches(third, "parked", "is parked")
    assert stacks.log() == before
    assert f"stacked on #{first['id']}, which has not landed" in stacks.refusal("land", second)


@pytest.mark.slow
def test_a_stacked_landing_that_conflicts_with_the_base_is_mended_by_its_agent(stacks):
    stacks.rules(method="rebase")
    first = stacks.add("First", {"a.txt": "1"})
    second = stacks.add("Second", {"a.txt": "2", "lines.txt": "Ours\n"}, first)
    stacks.fly()
    stacks.waits(first, second)
    stacks.they_push({"lines.txt": "Theirs\n"})
    stacks.will(second, {"lines.txt": "Both\n"})

    stacks.answer(second, "approve")
    stacks.answer(first, "approve")

    stacks.holds(second, "lines.txt", "Both\n")
    stacks.waits(second)
    stacks.answer(second, "approve")
    stacks.closed(second)
    assert stacks.log()[:3] == ["Second", "First", "Theirs"]
    assert [git(stacks.checkout, "show", f"main:{name}") for name in ("a.txt", "lines.txt")] == ["2", "Both"]


@pytest.mark.slow
@pytest.mark.parametrize("method", ["squash", "merge"])
def test_a_pull_request_is_opened_with_its_own_commits_once_the_one_below_is_merged(stacks, method):
    stacks.rules(finish="pull_request")
    first = stacks.add("First", {"a.txt": "1\n"})
    stacks.fly()
    stacks.waits(first)
    stacks.answer(first, "approve")
    stacks.reaches(first, "done")
    stacks.waits(second := stacks.add("Second", {"a.txt": "1\n2\n"}, first, commits=True))
    stacks.answer(second, "approve")
    stacks.reaches(second, "blocked", "It is approved")
    (below,) = stacks.pulls()

    stacks.github.merge(below, method)

    stacks.reaches(second, "done")
    pull = stacks.pulls()[1]
    own = git(stacks.origin, "log", "--format=%s", f"main..{pull['head']['ref']}")
    assert (pull["base"]["ref"], own, stacks.turns(second)) == ("main", "Draft of Second", [1])
