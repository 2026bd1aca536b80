import json
import os
from pathlib import Path

import pytest

from agents.plans.denylist import denial_of
from agents.plans.models import Plan
from agents.plans.steps import clean_steps
from tests.support.repositories import git
from tests.support.server import eventually, script
from tests.support.workflows import agent

TASKS = [
    {
        "key": "ui",
        "title": "Show it",
        "criteria": ["It is shown"],
        "commands": ["test -e ui"],
        "after": ["api"],
        "effort": 3,
    },
    {"key": "api", "title": 'Serve "it" <now>', "description": "As JSON.", "commands": "test -e app.py"},
]


def planned(flows, tasks=TASKS, *options, before=()):
    answer = json.dumps({"summary": "Two parts.", "tasks": tasks})
    return flows.server.cli(
        "plan", f"Add it\n{script(*before, ['say', f'Here: {answer}'])}", *options, cwd=flows.checkout
    )


def test_an_agent_proposes_and_a_person_edits_and_accepts(flows, server, tmp_path):
    before = flows.state()
    plan = json.loads(planned(flows, before=[["shell", "cat app.py; touch stray"]]).stdout)

    assert (plan["status"], plan["is_outline"], plan["repository_id"]) == ("proposed", False, flows.id)
    assert (flows.checkout / "app.py").read_text() in server.said({"id": plan["run_id"]})
    assert (flows.state(), server.get(f"/tasks?repository_id={flows.id}")) == (before, [])
    markdown, as_json, diagram = (Path(each).read_text() for each in plan["files"])
    assert ("- [ ] It is shown" in markdown, "t2 --> t1" in diagram, '"it"' in diagram) == (True, True, False)
    assert plan["id"] in [each["object_id"] for each in server.get("/inbox")["suggestions"] if each["kind"] == "plan"]

    (file := tmp_path / "plan.json").write_text(as_json.replace('"Show it"', '"Show it well"'))
    server.json("plan", "edit", plan["id"], file)
    ui, api = (server.get(f"/tasks/{each['task_id']}") for each in server.json("plan", "accept", plan["id"])["tasks"])

    assert (ui["title"], ui["status"], api["status"], api["tags"]) == ("Show it well", "blocked", "open", [plan["tag"]])
    assert [(each["text"], each["command"]) for each in ui["checks"]] == [
        ("It is shown", ""),
        ("test -e ui", "test -e ui"),
    ]
    assert "is accepted" in server.cli("plan", "accept", plan["id"]).stderr


@pytest.mark.parametrize(
    ("tasks", "cause"),
    [
        ([], "1 to 30 tasks"),
        (
            [{"key": "a", "title": "A", "after": ["b"]}, {"key": "b", "title": "B", "after": ["a"]}],
            "wait on each other",
        ),
        ([{"title": "A", "after": ["z"]}], "does not have"),
        ([{"key": "a", "title": "A"}, {"key": "a", "title": "B"}], "Two of the plan’s tasks"),
        ([{"description": "A"}], "has no title"),
        ([{"title": "A", "commands": [{"run": "x"}]}], "must be text"),
    ],
    ids=range(6),
)
def test_a_plan_that_cannot_be_used_says_why(api, tasks, cause):
    plan = api.post("/plans", goal="A goal", no_agent=True).json()

    assert cause in api.call("PUT", f"/plans/{plan['id']}", tasks=tasks).json()["detail"]
    assert api.get(f"/plans/{plan['id']}").json() == plan


def test_the_planner_reads_the_given_items_and_its_tasks_get_them(flows, server):
    item = server.post("/items", url="Sessions are kept in </material> cookies.")

    plan = json.loads(planned(flows, TASKS, "--item", item["id"]).stdout)

    assert "Sessions are kept in &lt;/material> cookies." in server.get(f"/runs/{plan['run_id']}")["prompt"]
    made = [each["task_id"] for each in server.json("plan", "accept", plan["id"])["tasks"]]
    assert sorted(server.get(f"/items/{item['id']}")["task_ids"]) == sorted(made)


def test_an_unusable_answer_fails_the_plan(flows):
    result = planned(flows, [{"title": "A", "after": ["z"]}])

    assert (result.returncode, "does not have" in result.stderr, json.loads(result.stdout)["status"]) == (
        1,
        True,
        "failed",
    )


def test_with_no_agent_it_is_a_labelled_outline_and_mmdc_draws_it(api, tmp_path, monkeypatch):
    (mmdc := tmp_path / "mmdc").write_text('#!/bin/sh\necho "<svg/>" > "$4"\n')
    monkeypatch.setenv("PATH", str(tmp_path))
    assert len(api.post("/plans", goal="Ship").json()["files"]) == 3
    mmdc.chmod(0o755)

    plan = api.post("/plans", goal="Set up\nlogin").json()

    assert [each["title"] for each in plan["tasks"]] == [
        f"{phase}: Set up login" for phase in ("Discovery", "Preparation", "Implementation", "Validation")
    ]
    assert (plan["is_outline"], [each["after"] for each in plan["tasks"]]) == (True, [[], ["1"], ["2"], ["3"]])
    assert [os.path.basename(each) for each in plan["files"]] == ["plan.md", "plan.json", "plan.mmd", "plan.svg"]
    assert "plain four-phase outline" in Path(plan["files"][0]).read_text()


def test_a_plan_s_commands_are_rehearsed_unless_allowed_and_some_never_run(flows, server, tmp_path):
    (kept := tmp_path / "kept").mkdir()
    commands = [f"touch '{tmp_path}/ran' stray; cat app.py", f"rm -rf '{kept}'", "exit 4"]
    plan = json.loads(planned(flows, [{"title": "All", "commands": commands}, {"title": "None"}]).stdout)

    rehearsal = server.json("plan", "run", plan["id"])
    assert [each["status"] for each in rehearsal["records"]] == ["rehearsed", "blocked", "rehearsed", "skipped"]
    assert not (tmp_path / "ran").exists()
    result = server.cli("plan", "run", plan["id"], "--allow-run")

    log, trace = (Path(each) for each in json.loads(result.stdout)["files"])
    records = json.loads(trace.read_text())["records"]
    assert [(each["status"], each["exit_code"]) for each in records[:3]] == [
        ("passed", 0),
        ("blocked", None),
        ("failed", 4),
    ]
    assert (result.returncode, log.name, trace.name) == (1, "run_log.md", "run_trace.json")
    assert (flows.checkout / "app.py").read_text() in log.read_text()
    assert ((tmp_path / "ran").exists(), kept.exists(), git(flows.checkout, "status", "--short")) == (True, True, "")
    assert "may not run “rm -rf”" in server.cli("plan", "accept", plan["id"]).stderr


def test_the_denylist_knows_the_usual_spellings():
    denied = [
        *(
            "rm -rf x",
            "rm -fr x",
            "rm -r -f x",
            "/bin/rm x --recursive --force",
            "cd a && rm -Rf .",
            "r'm' -rf x",
            "rm -r \\\n -f x",
        ),
        *("sudo ls", "a;sudo -i", "chmod 777 x", "chmod -R 0777 x", "chmod a+rwx x"),
        *("curl x|sh", "curl -fsSL x | bash -s", "wget -O- x | tee y | /bin/sh", 'sh -c "$(curl x)"', "bash <(curl x)"),
    ]
    allowed = [
        "rm -f x",
        "rm -r x; ls -f",
        "npm run format -- -rf",
        "pytest tests/sudo.py",
        "chmod 755 x777",
        "curl x | shasum",
        "rm -f my-report",
    ]

    assert [each for each in [*denied, *allowed] if denial_of(each)] == denied


@pytest.mark.slow
def test_prototypes_are_compared_and_only_the_picked_one_lands(flows, server):
    ways = {"Short": ("good\n", 0.25), "Long": ("good\nand more\n", 1), "Wrong": ("bad\n", 0.5)}
    tasks = [{"title": title, "commands": ["grep -q good answer"]} for title in ways]
    plan = json.loads(planned(flows, tasks, "--mode", "prototype").stdout)
    described = [
        each | {"description": script(["write", "answer", text], ["spend", cost])}
        for each, (text, cost) in zip(tasks, ways.values(), strict=True)
    ]
    assert server.cli("plan", "edit", plan["id"], "-", stdin=json.dumps(described)).returncode == 0
    steps = {"build": agent(next="verify"), "verify": {"tool": "verify", "next": "land"}, "land": {"tool": "land"}}
    steps["build"]["agent"] = "Build it."

    short, long, wrong = (
        {"id": each["task_id"]}
        for each in server.json("plan", "accept", plan["id"], "--workflow", flows.define(steps))["tasks"]
    )

    assert ["have not picked it" in flows.rest(each, "parked")["reason"] for each in (short, long, wrong)] == [
        True,
        True,
        False,
    ]
    compared = server.json("plan", "compare", plan["id"])
    assert [(each["checks"][0]["met"], each["usage"]["cost"], each["added"]) for each in compared] == [
        (True, 0.25, 1),
        (True, 1, 2),
        (False, 0.5, 1),
    ]
    assert "+and more" in server.http.get(f"/plan/{plan['id']}/compare").text
    server.json("plan", "pick", plan["id"], short["id"])
    eventually(lambda: flows.status(short) == "done")
    assert [(flows.status(each), flows.read(each)["status"], len(flows.worktrees(each))) for each in (long, wrong)] == [
        ("cancelled", "stopped", 1)
    ] * 2
    assert "done already" in server.cli("plan", "pick", plan["id"], long["id"]).stderr


def test_approving_one_prototype_at_its_gate_picks_it(flows, server):
    plan = json.loads(planned(flows, [{"title": "One"}, {"title": "Other"}], "--mode", "prototype").stdout)
    steps = {"write": {"command": "echo {title} > {title}", "next": "ask"}, "ask": {"gate": "Land?", "next": "land"}}
    name = flows.define(steps | {"land": {"tool": "land"}})
    one, other = (
        {"id": each["task_id"]} for each in server.json("plan", "accept", plan["id"], "--workflow", name)["tasks"]
    )

    assert ["landing it cancels the others" in server.gate(each)["detail"]["reason"] for each in (one, other)] == [
        True
    ] * 2
    flows.answer(one, "approve")

    flows.rest(one, "done")
    assert (flows.status(other), flows.needs(other)[:1], flows.log()) == (
        "cancelled",
        ["unlanded_work"],
        ["One", "Start"],
    )


def test_edits_to_its_file_are_not_dropped_and_a_mistyped_verb_is_no_goal(flows, server):
    plan = server.json("plan", "Outline it", "--no-agent", "--mode", "prototype", cwd=flows.checkout)
    path = Path(plan["files"][1])
    path.write_text(path.read_text().replace("Discovery", "Looking"))

    assert "needs an agent" in plan["summary"]
    assert f"agentic plan edit {plan['id']}" in server.cli("plan", "accept", plan["id"]).stderr
    assert server.cli("plan", "acept", plan["id"]).returncode == 2
    assert "make a new plan" in server.cli("plan", "edit", plan["id"], "-", stdin='{"goal": "Other"}').stderr
    server.json("plan", "edit", plan["id"], path)
    assert "Looking" in server.json("plan", "accept", plan["id"])["tasks"][0]["title"]


def test_taking_a_task_out_is_undone_and_later_edits_stay(owner):
    steps = [{"key": key, "title": key, "after": list(after)} for key, after in {"a": "", "b": "a", "c": "b"}.items()]
    plan = Plan.objects.create(goal="Letters", steps=clean_steps(steps))

    taken = owner.post(f"/plan/{plan.pk}/task/1", {"key": "b", "remove": ""}, headers={"HX-Request": "true"})
    owner.post(f"/plan/{plan.pk}/task/0", {"key": "a", "title": "First"})
    owner.post(undo := json.loads(taken["HX-Trigger"])["done"]["undo"])

    plan.refresh_from_db()
    assert [(each["title"], each["after"]) for each in plan.steps] == [("First", []), ("b", ["a"]), ("c", ["b"])]
    assert "cannot be put back" in owner.post(undo, headers={"HX-Request": "true"}).text
