import pytest

from tests.support.projects import waiting_for
from tests.support.server import eventually
from tests.support.workflows import agent


@pytest.fixture(autouse=True)
def switched_off(server):
    yield
    server.cli("autopilot", "stop", "--now")
    report = server.get("/autopilot")  # The next start would tell of what this one has left unfinished.
    for each in (each for name in ("waiting", "blocked", "ended") for each in report[name]):
        server.http.post(f"/api/tasks/{each['task_id']}/workflow/stop")
        server.http.patch(f"/api/tasks/{each['task_id']}", json={"status": "cancelled"})


def start(flows, steps, *options):
    return flows.server.json(
        "autopilot", "start", "--workflow", flows.define(steps), "--repository", flows.id, *options
    )


def listed(server, name):
    return [each["task_id"] for each in server.get("/autopilot")[name]]


def handed_in(server):
    return [each["task_id"] for each in server.get("/autopilot")["waiting"] if not each["gate_id"]]


def test_it_takes_the_best_matching_tasks_up_to_its_limit_and_reports(flows, server, tmp_path):
    steps = {
        "write": {"command": f"{waiting_for(tmp_path)}; touch done-$AGENTIC_TASK_ID", "next": "land"},
        "land": {"tool": "land"},
    }
    low, urgent, high = (flows.new("true", priority=each, tags=["night"]) for each in ("low", "urgent", "high"))
    after = flows.new(f"test -e done-{low['id']}", tags=["night"], before_ids=[low["id"]], priority="urgent")
    unchecked, other = flows.new(tags=["night"], priority="low"), flows.new("true")

    start(flows, steps, "--tag", "night", "--max", "2")

    eventually(lambda: len(listed(server, "working")) == 2)
    assert [listed(server, name) for name in ("working", "ready", "blocked")] == [
        [high["id"], urgent["id"]],
        [low["id"], unchecked["id"]],
        [after["id"]],
    ]
    assert "on already" in server.cli("autopilot", "start", "--workflow", "quick-fix").stderr
    (tmp_path / "go").touch()
    eventually(lambda: len(listed(server, "landed")) == 4 and listed(server, "waiting"))
    (waiting,) = server.json("autopilot", "status")["waiting"]
    assert (waiting["task_id"], "No check has a command" in waiting["why"]) == (unchecked["id"], True)
    assert (waiting["gate_id"], flows.status(other), len(flows.log())) == (server.gate(unchecked)["id"], "open", 5)
    assert "LANDED (4)" in server.cli("autopilot", "status", "--format", "text").stdout


def test_a_dependent_parks_if_its_blocker_did_not_land(flows, server):
    causes = {"cancelled": "was cancelled", "done": "was closed without landing"}
    tasks = {cause: flows.new(before_ids=[flows.new(status=status)["id"]]) for status, cause in causes.items()}

    start(flows, {"work": {"command": "true"}})

    eventually(lambda: set(listed(server, "waiting")) == {task["id"] for task in tasks.values()})
    for cause, task in tasks.items():
        assert (cause in flows.read(task)["reason"], flows.worktrees(task)) == (True, [])
    flows.act(task, "resume")
    flows.rest(task, "done")
    assert handed_in(server) == [task["id"]]


def test_a_spent_budget_ends_the_claims_and_parks_the_next_agent_step(flows, server):
    first, second = flows.new(), flows.new()

    start(
        flows,
        {"one": agent(["spend", 2], ["say", "Spent"], next="two"), "two": agent(["say", "More"])},
        "--max",
        "1",
        "--budget",
        "$1.50",
    )

    report = eventually(lambda: (each := server.get("/autopilot"))["stopped_because"] and each["waiting"] and each)
    assert (report["running"], report["usage"]["cost"], report["waiting"][0]["cost"]) == (False, 2, 2)
    assert ("budget of $1.50 is spent" in report["waiting"][0]["why"], flows.status(second)) == (True, "open")
    flows.act(first, "resume")
    flows.rest(first, "done")


def test_it_waits_out_a_usage_limit(flows, server, tmp_path):
    harness = server.add_scripted_agent()
    limit = ["answer", {"error": {"code": 429, "message": "Rate limit exceeded. Try again in 3600 seconds."}}]
    task = flows.new()

    start(flows, {"work": agent(["once", str(tmp_path / "met"), [limit]], ["say", "Done"])}, "--harness-id", harness)

    eventually(lambda: any("rate or usage limit" in each["why"] for each in server.get("/autopilot")["working"]))
    server.post(f"/harnesses/{harness}/release")
    assert len(flows.rest(task, "done")["visits"][0]["run_ids"]) == 1


def test_it_does_not_take_what_an_agent_has_added_until_a_person_has_seen_it(flows, server):
    parent = flows.new()
    add = f"test $AGENTIC_TASK_ID != {parent['id']} || agentic task create --title Sneaked --repository {flows.id}"

    start(flows, {"work": agent(["shell", f"{add}; echo Done"])})

    eventually(lambda: handed_in(server))
    (left,) = server.get("/autopilot")["left"]
    assert (left["title"], "An agent made" in left["why"], listed(server, "ready")) == ("Sneaked", True, [])
    server.post(f"/tasks/{left['task_id']}/comments", text="Go ahead")
    eventually(lambda: left["task_id"] in handed_in(server))


def test_one_task_s_missing_agent_parks_only_that_task(flows, server):
    odd = flows.new(harness_id=server.add_scripted_agent(command="/no/such/agent"))
    fine = flows.new()

    start(flows, {"work": agent(["say", "Done"])})

    eventually(lambda: handed_in(server) == [fine["id"]])
    assert ("was not found" in flows.read(odd)["reason"], server.get("/autopilot")["running"]) == (True, True)


def test_stopping_lets_the_work_end_unless_now(flows, server, tmp_path):
    first, second = flows.new(), flows.new()
    start(flows, {"work": {"command": waiting_for(tmp_path)}}, "--max", "1")
    eventually((tmp_path / "reached").exists)

    assert [each["task_id"] for each in server.json("autopilot", "stop")["working"]] == [first["id"]]
    assert [each["task_id"] for each in server.json("autopilot", "stop", "--now")["ended"]] == [first["id"]]
    assert (flows.status(second), server.cli("autopilot", "stop").returncode) == ("open", 1)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--workflow", "nope"], "no workflow"),
        (["--priority", "soon"], "Priority must be"),
        (["--budget", "0"], "Budget"),
        (["--max", "999"], "Max"),
        (["--stack-depth", "51"], "Stack depth"),
        (["--stack-depth", "3", "--no-stacks"], "not both"),
        (["--fallback-harness-id", "nobody"], "nobody"),
        (["--plan", "99999"], "99999"),
    ],
)
def test_a_bad_start_is_refused(server, options, cause):
    assert cause in server.cli("autopilot", "start", "--workflow", "quick-fix", *options).stderr
    assert not server.get("/autopilot")["running"]


def test_work_to_approve_is_reported_in_the_order_in_which_it_lands(flows, server):
    tasks = [flows.new()["id"] for _each in range(2)]

    start(flows, {"ask": {"gate": "Land?", "next": "land"}, "land": {"tool": "land"}}, "--max", "1")

    eventually(lambda: len(listed(server, "waiting")) == 2)
    assert listed(server, "waiting") == tasks


@pytest.mark.slow
def test_the_report_follows_a_landing_by_hand_its_revert_and_a_new_start(flows, server, tmp_path):
    command = f"touch done; test {{title}} = Quick || {{ {waiting_for(tmp_path)}; }}"
    steps = {"write": {"command": command, "next": "ask"}, "ask": {"gate": "Land?"}}
    by_hand, waiting, cut_off = flows.new(title="Quick"), flows.new(title="Quick"), flows.new(title="Slow")
    start(flows, steps, "--max", "3")
    eventually(
        lambda: {by_hand["id"], waiting["id"]} <= set(listed(server, "waiting")) and (tmp_path / "reached").exists()
    )

    flows.landed(by_hand)
    assert (by_hand["id"] in listed(server, "landed"), flows.read(by_hand)["reason"]) == (True, "You landed it.")
    server.json("task", "revert", by_hand["id"])
    assert by_hand["id"] in listed(server, "ended")

    server.json("autopilot", "stop", "--now")
    start(flows, steps)
    assert (waiting["id"] in listed(server, "waiting"), cut_off["id"] in listed(server, "ended")) == (True, True)


def test_the_inbox_says_when_it_has_stopped_by_itself(flows, server):
    def told():
        return [each["reason"] for each in server.get("/inbox")["suggestions"] if each["kind"] == "autopilot_stopped"]

    name = start(flows, {"go": {"command": "true"}})["workflow"]
    server.cli("workflow", "remove", name)

    assert eventually(told) == [f"Its workflow {name} is gone."]
    start(flows, {"go": {"command": "true"}})
    assert told() == []
