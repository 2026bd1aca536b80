"""A dependent starts on the verified work of its blockers."""

from pathlib import Path

import pytest

from tests.support.projects import Project
from tests.support.repositories import git, write
from tests.support.server import eventually


def test_a_chain_is_verified_with_nobody_answering_and_each_diff_is_its_own(stacks, chain):
    first, second, third = chain

    assert [stacks.diff(each) for each in chain] == [["a.txt", "extra.txt"], ["a.txt"], ["c.txt"]]
    assert (stacks.folder(third) / "a.txt").read_text() == "one\ntwo\n"
    assert stacks.turns(*chain) == [1, 1, 1]
    briefs = [stacks.server.http.get(f"/api/tasks/{each['id']}/context/brief").text for each in (first, second)]
    assert ["This task is stacked" in each for each in briefs] == [False, True]
    assert stacks.server.get(f"/conflicts?task_id={second['id']}") == []
    assert f"waits on #{first['id']}" in stacks.refusal("land", second)
    assert f"waits on #{first['id']}" in stacks.refusal("pull-request", second)


def test_the_stack_is_drawn_on_the_page_and_listed_by_the_api_and_the_cli(stacks, chain):
    first, second, third = (each["id"] for each in chain)

    rows = stacks.server.get(f"/tasks/{second}/stacked")
    page = stacks.server.http.get(f"/task/{second}").text.partition('aria-label="Stack')[2].partition("</ol>")[0]

    assert [(each["task_id"], each["level"], each["stacked_on"]) for each in rows] == [
        (first, 1, []),
        (second, 2, [first]),
        (third, 3, [second]),
    ]
    assert page.index("First") < page.index("Second") < page.index("Third")
    assert stacks.server.json("task", "stacked", str(third)) == rows


@pytest.mark.slow
@pytest.mark.parametrize("depth", [1, 2])
def test_a_stack_is_no_deeper_than_its_cap(stacks, depth):
    tasks = [stacks.add("Lowest", {"0.txt": "1"})]
    for number in (1, 2):
        tasks.append(stacks.add(f"Above {number}", {f"{number}.txt": "1"}, tasks[-1]))
    stacks.fly(stack_depth=depth)
    stacks.waits(*tasks[:depth])
    stacks.waits(stacks.add("Later", {"later.txt": "1"}))  # The autopilot has looked again since.

    assert stacks.worktrees(tasks[depth]) == []
    stacks.answer(tasks[0], "approve")
    stacks.waits(tasks[depth])


def test_nothing_starts_on_work_that_fails_its_checks(stacks):
    wrong = stacks.add("Wrong", {"broken": "1"})
    above = stacks.add("Above", {"b.txt": "1"}, wrong)
    stacks.fly()

    stacks.reaches(wrong, "parked", "3 visits")

    assert (stacks.status(above), stacks.worktrees(above)) == ("blocked", [])


@pytest.mark.slow
def test_a_task_starts_on_the_very_files_that_were_verified_although_the_base_has_moved(stacks):
    first = stacks.add("First", {"lines.txt": "Ours\n"})
    stacks.fly()
    stacks.waits(first)
    stacks.they_push({"lines.txt": "Theirs\n"})
    git(stacks.checkout, "pull", "--quiet", "--ff-only")

    stacks.waits(second := stacks.add("Second", {"b.txt": "1"}, first))

    assert ((stacks.folder(second) / "lines.txt").read_text(), stacks.diff(second)) == ("Ours\n", ["b.txt"])


@pytest.mark.slow
def test_a_diamond_has_the_work_of_both_sides_and_lands_each_once(stacks):
    root = stacks.add("Root", {"a.txt": "1\n"})
    left, right = stacks.add("Left", {"a.txt": "1\n2\n"}, root), stacks.add("Right", {"r.txt": "1"}, root)
    top = stacks.add("Top", {"t.txt": "1"}, left, right, command="grep -q 2 a.txt && test -e r.txt")
    stacks.fly()
    stacks.waits(root, left, right, top)
    assert stacks.diff(top) == ["t.txt"]

    for task in (top, right, left, root):
        stacks.answer(task, "approve")

    stacks.closed(top)
    assert (stacks.log()[0], sorted(stacks.log()[1:3]), stacks.log()[3]) == ("Top", ["Left", "Right"], "Root")


@pytest.mark.slow
def test_blockers_that_conflict_park_it_until_they_no_longer_do(stacks):
    left, right = stacks.add("Left", {"same.txt": "L"}), stacks.add("Right", {"same.txt": "R"})
    top = stacks.add("Top", {"t.txt": "1"}, left, right)
    stacks.fly()

    stacks.reaches(
        top, "parked", f"Task {right['id']}, which comes before it, conflicts with #{left['id']} in same.txt"
    )
    assert stacks.runs(top) == []
    stacks.will(right, {"same.txt": None, "other.txt": "R"})
    stacks.answer(right, "reject")

    stacks.waits(top)
    assert eventually(lambda: stacks.diff(top)) == ["t.txt"]
    assert (stacks.folder(top) / "other.txt").exists()


@pytest.mark.slow
def test_a_stack_spans_two_repositories(stacks):
    other = Project(stacks.server)
    both = {"repository_ids": [stacks.id, other.id]}
    first = stacks.add("First", {"a.txt": "1"})
    second = stacks.add("Second", {"b.txt": "1"}, first)
    for task in (first, second):
        stacks.server.patch(f"/tasks/{task['id']}", **both)
    beside = stacks.server.post(f"/tasks/{first['id']}/worktrees", repository_id=other.id)
    write(Path(beside["path"]), {"there.txt": "1"})
    stacks.fly()
    stacks.waits(first, second)

    found = [{each.name for each in Path(one["path"]).glob("*.txt")} for one in stacks.worktrees(second)]
    assert sorted(found, key=len) == [{"there.txt"}, {"a.txt", "b.txt", "lines.txt"}]
    for task in (second, first):
        stacks.answer(task, "approve")
    stacks.closed(second)
    assert (stacks.log()[:2], other.log()) == (["Second", "First"], ["First", "Start"])
