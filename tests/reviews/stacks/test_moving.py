"""What is above follows what is below: reworked, landed or turned down."""

import pytest

from tests.support.repositories import git
from tests.support.server import eventually


def test_a_rework_moves_those_above_at_their_gates_and_costs_them_no_turn(stacks, chain):
    first, second, third = chain
    gates = [stacks.server.gate(each)["id"] for each in (second, third)]
    stacks.will(first, {"extra.txt": None, "new.txt": "1"})

    stacks.answer(first, "reject")

    stacks.holds(third, "new.txt", "1")
    stacks.holds(third, "extra.txt", None)
    stacks.waits(*chain)
    assert [stacks.diff(each) for each in (second, third)] == [["a.txt"], ["c.txt"]]
    assert ([stacks.server.gate(each)["id"] for each in (second, third)], stacks.turns(*chain)) == (gates, [2, 1, 1])
    eventually(lambda: len(stacks.server.get(f"/tasks/{third['id']}/verifications")) == 2)


@pytest.mark.slow
def test_a_conflict_with_a_rework_goes_to_the_agent(stacks, chain):
    first, second, third = chain
    stacks.will(first, {"a.txt": "ONE\n"})
    stacks.will(second, {"a.txt": "ONE\ntwo\n"})

    stacks.answer(first, "reject")

    stacks.holds(third, "a.txt", "ONE\ntwo\n")
    stacks.waits(*chain)
    assert (stacks.turns(*chain), stacks.diff(second)) == ([2, 2, 1], ["a.txt"])
    for task in chain:
        stacks.answer(task, "approve")
    stacks.closed(third)
    assert git(stacks.checkout, "show", "main:a.txt") == "ONE\ntwo"


@pytest.mark.slow
def test_checks_that_fail_after_a_move_go_to_the_agent(stacks):
    first = stacks.add("First", {"a.txt": "1"})
    second = stacks.add("Second", {"b.txt": "1"}, first, command="cmp a.txt b.txt")
    stacks.fly()
    stacks.waits(first, second)
    stacks.will(first, {"a.txt": "2"})
    stacks.will(second, {"b.txt": "2"})

    stacks.answer(first, "reject")

    stacks.holds(second, "b.txt", "2")
    stacks.waits(second)
    assert stacks.path(second)[2:] == ["accept:failed", "fix:done", "verify:passed", "accept:waiting"]


@pytest.mark.slow
def test_work_is_back_on_its_base_once_all_below_has_landed(stacks):
    first = stacks.add("First", {"a.txt": "1"}, commits=True)
    second = stacks.add("Second", {"a.txt": "2"}, first, commits=True)
    stacks.fly()
    stacks.waits(first, second)
    stacks.they_push({"theirs.txt": "1"})

    stacks.answer(first, "approve")

    eventually(lambda: git(stacks.folder(second), "log", "--format=%s").split("\n")[:2] == ["Draft of Second", "First"])
    stacks.waits(second)
    assert (stacks.diff(second), stacks.turns(second), stacks.status(second)) == (["a.txt"], [1], "in_review")


@pytest.mark.slow
def test_updating_from_the_base_keeps_the_work_below_out_of_the_diff(stacks, chain):
    second = chain[1]
    stacks.they_push({"theirs.txt": "1"})

    stacks.start("sync", second)

    assert stacks.diff(second) == ["a.txt"]
    assert {"theirs.txt", "extra.txt"} <= {each.name for each in stacks.folder(second).iterdir()}


@pytest.mark.slow
@pytest.mark.parametrize("fate", ["cancelled", "deleted", "closed without landing"])
def test_those_above_dropped_work_park_and_can_go_on_without_it(stacks, fate):
    first = stacks.add("First", {"a.txt": "1"})
    second = stacks.add("Second", {"b.txt": "1"}, first)
    third = stacks.add("Third", {"c.txt": "1"}, second)
    stacks.fly()
    stacks.waits(first, second, third)
    stacks.answer(third, "approve")

    if fate != "cancelled":
        stacks.act(first, "stop")
    if fate == "deleted":
        stacks.server.http.delete(f"/api/tasks/{first['id']}").raise_for_status()
    else:
        stacks.server.patch(f"/tasks/{first['id']}", status="cancelled" if fate == "cancelled" else "done")

    stacks.reaches(second, "parked", f"(First), which it is stacked on, was {fate}")
    stacks.reaches(third, "parked", "(Second), which it is stacked on, is parked")
    assert (stacks.diff(second), stacks.diff(third)) == (["b.txt"], ["c.txt"])
    stacks.act(second, "resume")
    stacks.holds(third, "a.txt", None)
    stacks.waits(second)
    stacks.answer(second, "approve")
    stacks.closed(third)
    assert (stacks.log()[:2], stacks.turns(second, third)) == (["Third", "Second"], [1, 1])
    assert "a.txt" not in git(stacks.checkout, "ls-tree", "main")


@pytest.mark.slow
def test_an_unlinked_blockers_work_is_taken_out(stacks):
    first = stacks.add("First", {"a.txt": "1"})
    second = stacks.add("Second", {"b.txt": "1"}, first)
    stacks.fly()
    stacks.waits(first, second)

    stacks.server.cli("task", "unlink", second["id"], first["id"]).check_returncode()

    stacks.holds(second, "a.txt", None)
    stacks.waits(second)
    assert (stacks.diff(second), stacks.turns(second)) == (["b.txt"], [1])


@pytest.mark.slow
def test_those_above_a_stopped_workflow_park_until_it_goes_on(stacks, chain):
    first, second, third = chain

    stacks.act(first, "stop")

    for task in (second, third):
        stacks.reaches(task, "parked", "(First), which it is stacked on, was rejected or stopped")
    stacks.act(first, "resume")
    stacks.waits(*chain)
    assert stacks.turns(*chain) == [1, 1, 1]


@pytest.mark.slow
def test_work_that_was_handed_in_with_no_gate_follows_too(stacks):
    steps = {"fix": {"agent": "Do it.", "next": "verify"}, "verify": {"tool": "verify", "next": "done"}}
    first = stacks.add("First", {"a.txt": "1"})
    second = stacks.add("Second", {"a.txt": "2"}, first)
    stacks.fly(workflow=stacks.define(steps))
    stacks.reaches(second, "done")
    stacks.they_push({"theirs.txt": "1"})

    stacks.landed(first)

    stacks.holds(second, "theirs.txt", "1")
    eventually(lambda: len(stacks.server.get(f"/tasks/{second['id']}/verifications")) == 2)
    stacks.landed(second)
    assert stacks.log()[:3] == ["Second", "First", "Theirs"]
