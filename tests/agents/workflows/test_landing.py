"""What a workflow may land, and on whose word."""

import pytest

from tests.support.projects import waiting_for
from tests.support.repositories import commit, git, write
from tests.support.server import eventually, script
from tests.support.workflows import agent

WRITE = {"command": "echo good > answer", "max_visits": 2, "next": "land"}
LAND = {"tool": "land", "next": {"passed": "clean", "failed": "write"}}
ALONE = {"write": WRITE, "land": LAND, "clean": {"tool": "cleanup"}}
GATED = {
    **ALONE,
    "write": WRITE | {"next": "accept"},
    "accept": {"gate": "Land?", "next": {"approve": "land", "reject": "write"}},
}
CHECK = "grep -q good answer"


def test_quick_fix_mends_a_failure_and_lands_on_approval(flows, server, tmp_path):
    steps = ["write", "answer", "good"], ["once", str(tmp_path / "first"), [["write", "answer", "bad"]]]
    task = flows.new(CHECK, description=script(*steps), workflow="quick-fix")

    assert flows.rest(task, "waiting")["reason"] == "Land this change?"
    assert flows.path(task) == ["fix:done", "verify:failed", "fix:done", "verify:passed", "accept:waiting"]
    assert (f"$ {CHECK}" in flows.runs(task)[1]["prompt"], len({each["session"] for each in flows.runs(task)})) == (
        True,
        1,
    )
    assert (flows.status(task), flows.needs(task), len(flows.log())) == ("in_review", ["gate"], 1)
    flows.answer(task, "reject", note="Say why")
    assert flows.rest(task, "waiting")["visits"][-2]["output"] == "Its checks have passed on these files."
    assert "Say why" in flows.runs(task)[2]["prompt"]
    flows.answer(task, "approve")

    assert "Landed on main" in flows.rest(task, "done")["landed"]
    assert (flows.status(task), flows.needs(task), flows.worktrees(task)) == ("done", [], [])
    assert (flows.checkout / "answer").read_text() == "good"
    assert [each["note"] for each in flows.changes(task)[0]["interventions"]] == ["Rejected: Land this change?"]


@pytest.mark.slow
def test_with_no_gate_it_lands_by_itself_and_needs_no_hand(flows):
    task = flows.enrolled({"start": agent(["write", "a.txt", "A"], next="write"), **ALONE}, CHECK)

    flows.rest(task, "done")

    assert (flows.status(task), flows.log()[0], flows.changes(task)[0]["interventions"]) == ("done", task["title"], [])


def test_not_without_a_command_check(flows):
    task = flows.enrolled(ALONE)

    assert "No check has a command" in flows.rest(task, "parked")["reason"]
    assert len(flows.log()) == 1
    flows.answer(task, "approve")
    flows.rest(task, "done")
    assert len(flows.log()) == 2


@pytest.mark.slow
def test_nor_with_a_check_that_fails_or_is_not_ticked(flows):
    for task in (flows.enrolled(ALONE, "false"), flows.enrolled(ALONE, CHECK, checks=[{"text": "It reads well"}])):
        assert "its 2 visits" in flows.rest(task, "parked")["reason"]
        assert flows.needs(task) == ["gate"]
    assert len(flows.log()) == 1


def test_an_approval_does_not_cover_what_an_agent_writes_after_it(flows, server, tmp_path):
    task = flows.enrolled(GATED, CHECK)
    flows.rest(task, "waiting")
    server.prompt(task, ["wait_for", str(tmp_path / "go")], ["write", "extra", "unseen"])

    flows.answer(task, "approve")
    (tmp_path / "go").touch()

    assert "changed the work since you approved it" in flows.rest(task, "parked")["reason"]
    assert len(flows.log()) == 1


@pytest.mark.slow
def test_what_the_work_cannot_mend_parks_it(flows):
    write(flows.checkout, {"answer": "mine"})
    task = flows.enrolled(ALONE, CHECK)

    assert "Your own edits" in flows.rest(task, "parked")["reason"]
    (flows.checkout / "answer").unlink()
    flows.act(task, "resume")
    flows.rest(task, "done")


@pytest.mark.slow
def test_a_base_that_moves_is_tried_again(flows, tmp_path):
    task = flows.enrolled(ALONE, waiting_for(tmp_path))
    eventually((tmp_path / "reached").exists)

    commit(flows.checkout, {"other": "Meanwhile"})
    (tmp_path / "go").touch()

    flows.rest(task, "done")
    assert len(flows.log()) == 3


def test_stopping_the_workflow_stops_its_landing(flows, server, tmp_path):
    task = flows.enrolled(ALONE, waiting_for(tmp_path))
    eventually((tmp_path / "reached").exists)

    flows.act(task, "stop")

    eventually(lambda: server.get(f"/landings?task_id={task['id']}")[0]["status"] == "cancelled")
    assert len(flows.log()) == 1


@pytest.mark.slow
def test_a_dependent_waits_and_starts_from_a_base_that_holds_its_blocker(flows):
    blocker = flows.enrolled(GATED, CHECK)
    early = flows.task(before_ids=[blocker["id"]])  # Its worktree is older than that landing.
    late = flows.new(before_ids=[blocker["id"]])
    name = flows.define({"read": {"command": "cat answer"}})
    for task in (early, late):
        flows.start("workflow", task, name=name)
        flows.rest(task, "blocked")

    flows.answer(blocker, "approve")

    for task in (early, late):
        eventually(lambda task=task: flows.read(task)["status"] != "blocked")
        assert flows.rest(task, "done")["visits"][0]["output"] == "good"


@pytest.mark.slow
def test_a_dependent_whose_branch_lacks_its_blocker_is_parked(flows):
    blocker = flows.enrolled(GATED, CHECK)
    task = flows.task(before_ids=[blocker["id"]])
    commit(task["path"], {"own": "Work"})
    flows.start("workflow", task, name=flows.define({"read": {"command": "cat answer"}}))

    flows.answer(blocker, "approve")

    eventually(lambda: f"lacks the work of task {blocker['id']}" in flows.read(task)["reason"])
    git(task["path"], "merge", "--no-edit", "main")
    flows.act(task, "resume")
    flows.rest(task, "done")


@pytest.mark.slow
def test_resuming_a_stopped_workflow_is_no_approval_but_sending_it_to_land_is(flows, server):
    task = flows.enrolled(ALONE)
    assert server.gate(task)["detail"]["lands"]
    flows.answer(task, "reject")

    flows.act(task, "resume", note="Not good")

    assert ("No check has a command" in flows.rest(task, "parked")["reason"], len(flows.log())) == (True, 1)
    flows.act(task, "resume", to="land")
    flows.rest(task, "done")


def test_a_gate_follows_the_checks_and_approving_the_task_points_to_it(flows, server):
    task = flows.enrolled(
        {**GATED, "write": WRITE | {"next": "verify"}, "verify": {"tool": "verify", "next": "accept"}}, CHECK
    )
    assert server.gate(task)["detail"]["reason"] == "1 of 1 checks are met."
    assert f"answer gate {server.gate(task)['id']}" in flows.refusal("approve", task)

    server.post(f"/tasks/{task['id']}/checks", text="It reads well")
    (flows.folder(task) / "answer").write_text("bad")

    reason = "0 of 2 checks are met. It cannot land until you or the agent tick: It reads well."
    eventually(lambda: server.gate(task)["detail"]["reason"] == reason)


def test_a_task_that_changes_no_file_is_closed_on_approval_and_frees_the_next(flows):
    blocker = flows.enrolled(ALONE | {"write": WRITE | {"command": "true"}}, "true")
    after = flows.enrolled({"go": {"command": "true"}}, before_ids=[blocker["id"]])

    assert "changed no file" in flows.rest(blocker, "parked")["reason"]
    flows.answer(blocker, "approve")

    eventually(lambda: flows.read(after)["status"] == "done")
    assert (flows.status(blocker), flows.rest(blocker)["status"], len(flows.log())) == ("done", "done", 1)


def test_a_blocker_that_was_cancelled_before_the_start_parks_it_too(flows):
    task = flows.enrolled(ALONE, CHECK, before_ids=[flows.new(status="cancelled")["id"]])

    assert "was cancelled" in flows.rest(task, "parked")["reason"]


def test_a_prompt_sets_a_step_going_that_is_parked_at_its_cap(flows, server):
    steps = {"fix": agent(["write", "answer", "bad"], max_visits=1, next="verify")}
    task = flows.enrolled(steps | {"verify": {"tool": "verify", "next": {"passed": "done", "failed": "fix"}}}, CHECK)
    assert "```" not in flows.rest(task, "parked")["reason"]

    server.prompt(task, ["write", "answer", "good"])

    assert flows.rest(task, "done")["visits"][-1]["outcome"] == "passed"
