"""On the real server, with real worktrees, processes and a scripted ACP agent."""

import json

import pytest

from tests.support.projects import waiting_for
from tests.support.server import eventually, script
from tests.support.workflows import Flows, agent, transit


def test_each_kind_of_step_leads_on_and_sees_what_came_before(flows, server):
    steps = {
        "write": agent(["write", "a.txt", "Bonjour"], ["say", "Wrote it."], next="count"),
        "count": {"command": "wc -c < a.txt; echo {title}; exit 3", "next": {"passed": "done", "failed": "odd"}},
        "odd": {
            "condition": "steps.count.exit_code == 3 and 'bug' in task.tags",
            "next": {"true": "ask", "false": "done"},
        },
        "ask": {"gate": "Go on with {title}?", "next": "judge"},
        "judge": {
            "agent": "Size: {steps.count.exit_code}\n" + script(transit("Good", "Fine"), ["recall"]),
            "model": "large",
            "next": {"good": "done", "bad": "fail"},
        },
    }
    task = flows.enrolled(steps, title="Menu; $(exit 9)", tags=["bug"])

    assert flows.rest(task, "waiting")["reason"] == "Go on with Menu; $(exit 9)?"
    assert flows.needs(task) == ["gate"]
    flows.answer(task, "approve", note="Mind the accents")
    enrollment = flows.rest(task, "done")

    assert flows.path(task) == ["write:done", "count:failed", "odd:true", "ask:approve", "judge:good"]
    first, last = flows.runs(task)
    told = json.loads(server.said(last).splitlines()[-1])
    assert (told["model"], len(told["prompts"]), first["session"] != last["session"]) == ("large", 1, True)
    for words in ("Size: 3", "Wrote it.", "7\nMenu; $(exit 9)", "## Comments", "Mind the accents", "one of: good, bad"):
        assert words in told["prompts"][0]
    assert enrollment["visits"][-1]["run_ids"] == [last["id"]]
    assert (flows.status(task), flows.needs(task)) == ("in_review", ["approval"])


def test_an_agent_that_names_no_outcome_is_reminded_then_parked(flows, server):
    task = flows.enrolled({"judge": agent(transit("maybe"), next={"good": "done", "bad": "fail"})})

    assert "named no outcome (good, bad)" in flows.rest(task, "parked")["reason"]
    runs = flows.runs(task)
    assert "no outcome “maybe”; name one of: good, bad" in server.said(runs[0])
    assert [each["prompt"].startswith("You have not named") for each in runs] == [False, True, True]
    assert flows.needs(task) == ["gate"]

    server.json("workflow", "transit", "good", "--task", task["id"])
    flows.rest(task, "done")
    assert server.get(f"/gates?task_id={task['id']}") == []


def test_a_person_s_prompt_sets_a_parked_step_going(flows, server):
    task = flows.enrolled({"work": agent(["die", 1, "Boom"], next={"good": "done", "bad": "fail"})})
    flows.rest(task, "parked")

    server.prompt(task, transit("good"))

    assert len(flows.rest(task, "done")["visits"][0]["run_ids"]) == 2


def test_steering_stays_within_the_step(flows, server, tmp_path):
    task = flows.enrolled({"work": agent(["say", "On it"], ["wait_for", str(tmp_path / "never")])})
    eventually(lambda: flows.runs(task) and server.said(flows.runs(task)[0]))

    server.prompt(task, ["say", "The other way"], steer=True)

    assert flows.rest(task, "done")["visits"][0]["output"] == "The other way"


def test_a_cap_parks_it_until_a_person_resumes_or_resets(flows, server, tmp_path):
    count = tmp_path / "count"
    task = flows.enrolled(
        {
            "again": {
                "command": f"echo >> '{count}'; echo Nope; false",
                "max_visits": 2,
                "next": {"passed": "done", "failed": "again"},
            }
        }
    )

    reason = flows.rest(task, "parked")["reason"]
    assert ("its 2 visits" in reason, "Nope" in reason, len(count.read_text())) == (True, True, 2)
    assert server.gate(task)["detail"]["reason"] == reason
    assert (server.cli("workflow", "resume", task["id"], "--wait").returncode, len(count.read_text())) == (1, 3)
    assert server.json("workflow", "reset", task["id"])["visit_counts"] == {}
    flows.answer(task, "approve")
    flows.rest(task, "parked")
    assert len(count.read_text()) == 6
    flows.answer(task, "reject")
    assert flows.read(task)["status"] == "stopped"


def test_time_limits_park_it_and_resuming_can_skip_the_step(flows, server):
    steps = {
        "slow": {"command": "sleep 600", "timeout": 1, "next": "stuck"},
        "stuck": agent(["say", "Hm"], ["hang"], timeout="1s", next="last"),
        "last": {"command": "true"},
    }
    task = flows.enrolled(steps)

    assert "time limit of 1 s" in flows.rest(task, "parked")["reason"]
    assert "name one of: slow, stuck, last" in server.cli("workflow", "resume", task["id"], "--to", "nowhere").stderr
    flows.act(task, "resume", to="stuck")
    assert "step’s time limit of 1 seconds" in flows.rest(task, "parked")["reason"]
    assert server.json("workflow", "resume", task["id"], "--to", "last", "--wait")["status"] == "done"
    assert flows.path(task) == ["slow:cancelled", "stuck:cancelled", "last:passed"]


def test_a_spent_budget_parks_it(flows):
    steps = {"one": agent(["say", "Spent"], ["spend", 1.5], next="two"), "two": agent(["say", "More"])}
    task = flows.new(workflow=flows.define(steps, budget=1))

    eventually(lambda: "two:running" in flows.path(task))
    assert "budget is spent" in flows.rest(task, "parked")["reason"]
    flows.act(task, "resume")
    assert flows.rest(task, "done")["cost"] == 1.5


def test_it_keeps_the_definition_that_it_started_with(flows, server):
    name = flows.define({"ask": {"gate": "Go?", "next": "old"}, "old": {"command": "echo old"}})
    task = flows.new(workflow=name)
    flows.rest(task, "waiting")

    flows.define({"ask": {"gate": "Go?", "next": "new"}, "new": {"command": "echo new"}}, name=name)
    server.call("DELETE", f"/workflows/{name}")
    flows.answer(task, "approve")

    assert flows.rest(task, "done")["visits"][-1]["output"] == "old"


def test_stopping_ends_its_work_and_can_be_undone(flows, server, tmp_path):
    task = flows.enrolled({"wait": {"command": waiting_for(tmp_path)}})
    eventually((tmp_path / "reached").exists)
    assert "stop that first" in flows.refusal("workflow", task, name="quick-fix")

    process = server.json("workflow", "stop", task["id"])["visits"][0]["process_id"]

    eventually(lambda: server.get(f"/processes/{process}")["status"] == "cancelled")
    (tmp_path / "go").touch()
    assert server.json("workflow", "resume", task["id"], "--wait")["status"] == "done"


def test_closing_or_deleting_the_task_stops_it(flows, server):
    closed, deleted = (flows.enrolled({"ask": {"gate": "Go?"}}) for _ in range(2))
    gates = [server.gate(each) for each in (closed, deleted)]

    server.patch(f"/tasks/{closed['id']}", status="cancelled")
    server.call("DELETE", f"/tasks/{deleted['id']}")
    server.post(f"/tasks/{deleted['id']}/restore")

    eventually(
        lambda: (
            [flows.read(each)["reason"] for each in (closed, deleted)]
            == ["Its task was closed.", "Its task was deleted."]
        )
    )
    assert {server.get(f"/gates/{each['id']}")["state"] for each in gates} == {"withdrawn"}


def test_a_task_with_no_repository_works_in_a_scratch_folder(flows):
    task = flows.enrolled(
        {"write": agent(["write", "a.txt", "Hi"], next="read"), "read": {"command": "cat a.txt"}}, repository_ids=[]
    )

    assert flows.rest(task, "done")["visits"][-1]["output"] == "Hi"


def test_a_command_waits_for_the_setup_and_parks_if_that_fails(flows, server, tmp_path):
    server.patch(f"/repositories/{flows.id}/recipe", setup=f"test -e '{tmp_path}/mended'; echo ready > state")
    task = flows.enrolled({"read": {"command": "cat state"}})

    assert "setup did not finish" in flows.rest(task, "parked")["reason"]
    (tmp_path / "mended").touch()
    flows.act(task, "resume")
    assert flows.rest(task, "done")["visits"][-1]["output"] == "ready"


def test_a_step_s_agent_can_only_name_its_own_outcome(flows, server):
    other = flows.enrolled({"ask": {"gate": "Go?"}})
    tries = [
        f"workflow transit approve --task {other['id']}",
        f"workflow status {other['id']}",
        *(f"workflow {verb} ." for verb in ("resume --to done", "reset", "stop")),
        "workflow enroll . quick-fix",
        "task create --title More --workflow quick-fix",
        "autopilot start --workflow quick-fix",
        "plan 'A goal'",
        "ext new mine",
        "workflow add - < /dev/null",
    ]
    task = flows.enrolled({"work": agent(*(["shell", f"agentic {each} >/dev/null 2>&1; echo $?"] for each in tries))})

    assert flows.rest(task, "done")["visits"][0]["output"].split() == ["1"] * len(tries)
    assert flows.read(other)["status"] == "waiting"


def test_a_dry_run_shows_the_path_and_the_prompts_and_starts_nothing(flows, server):
    task = flows.new()

    found = server.json("workflow", "enroll", task["id"], "feature-dev", "--dry-run")

    assert found["path"] == ["dev", "verify", "review", "docs", "validate", "reverify", "accept", "land", "cleanup"]
    assert f"agentic task diff {task['id']} --patch" in found["steps"][2]["text"]
    assert (
        "dev → verify"
        in server.cli("workflow", "enroll", task["id"], "feature-dev", "--dry-run", "--format", "text").stdout
    )
    assert (flows.status(task), flows.worktrees(task), flows.runs(task)) == ("open", [], [])


def test_an_unknown_workflow_or_a_missing_agent_creates_nothing(flows, server):
    before = server.get("/tasks?limit=1")[0]["id"] if flows.new() else None
    missing = server.add_scripted_agent(command="/no/such/agent")

    for name, cause in (("nope", "no workflow “nope”"), (flows.define({"a": agent(harness=missing)}), "was not found")):
        assert cause in server.cli("task", "create", "--title", "Never", "--workflow", name).stderr
    assert max(each["id"] for each in server.get("/tasks?limit=5")) == before


@pytest.mark.slow
def test_research_and_docs_are_tools(connected):
    flows, outside = Flows(connected), connected.outside
    text = "Bankers rounding sends a half to the even neighbour, which keeps long sums of prices unbiased. " * 3
    outside.search.results = [
        outside.web.page("/rounding", f"<html><title>Rounding</title><article><p>{text}</p></article></html>")
    ]
    steps = {
        "read": {"tool": "research", "with": {"topic": "{title}"}, "next": "library"},
        "library": {
            "tool": "docs",
            "with": {"library": "no-such-library"},
            "next": {"passed": "fail", "failed": "done"},
        },
    }

    visits = flows.rest(task := flows.enrolled(steps, title="Bankers rounding"), "done")["visits"]

    assert ("<material>" in visits[0]["output"], "even neighbour" in visits[0]["output"]) == (True, True)
    assert len(connected.get(f"/tasks/{task['id']}/items")) == 2
