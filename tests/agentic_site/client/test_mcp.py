import re

import pytest

from agentic_site.client.mcp.answers import MAX_ANSWER
from tests.support.mcp_client import tools_at
from tests.support.projects import Project


@pytest.fixture(scope="module")
def project(server):
    return Project(server)


@pytest.fixture(scope="module")
def call(server, project):
    with tools_at(server, project.checkout) as tools:
        yield tools


def id_in(answer):
    return int(re.match(r"Task (\d+)", answer)[1])


def test_a_dozen_tools_are_described_in_little_room(call):
    tools = call.portal.call(call.session.list_tools).tools

    names = "ready claim brief create update comment tick verify link search transit ask"
    assert [each.name for each in tools] == names.split()
    assert all(len(each.description) > 40 for each in tools)
    assert sum(len(each.model_dump_json(exclude_none=True)) for each in tools) < 12_000


def test_an_agent_plans_claims_works_and_hands_in(call, server, project):
    first = id_in(call("create", title="Draft the kumquat schema", criteria=["It loads"], tags=["mcp"]))
    second = id_in(call("create", title="Use it", priority="urgent", tags=["mcp"]))
    call("link", task_id=second, waits_on=first, reason="It needs the schema")

    assert call("ready", tag="mcp") == f"Task {first}: Draft the kumquat schema (open, medium, #mcp, 0/1 checks)"
    assert id_in(call("claim", tag="mcp")) == first
    assert (call("ready", tag="mcp"), "ready" in call("claim", True, tag="mcp")) == ("No task is ready.", True)
    check = server.get(f"/tasks/{first}/checks")[0]["id"]
    assert re.search(rf"{check}\b.*It loads", call("brief", task_id=first))
    call("comment", task_id=first, text="The kumquat is a row.")
    call("tick", check_id=check, evidence="It did")
    call("update", task_id=first, summary="Done", next_steps=["Land it"])

    task = server.get(f"/tasks/{first}")
    assert (task["status"], task["summary"], task["repository_ids"]) == ("in_review", "Done", [project.id])
    assert {each["actor"] for each in server.get(f"/tasks/{first}/timeline")} == {"agent"}
    assert f"of task {first}" in call("search", words="kumquat row")


def test_it_has_only_an_agent_s_rights(call, project):
    task = project.task(checks=["false"])

    assert "verif" in call("tick", True, check_id=project.checks(task)[0]["id"], evidence="Trust me")
    assert "in_review" in call("update", True, task_id=task["id"], status="done")
    assert project.status(task) == "open"


def test_in_a_worktree_it_is_about_that_task_and_verify_gives_what_failed(server, project):
    task = project.task(checks=["true", "seq 100000; echo the cause; false"])

    with tools_at(server, task["path"]) as call:
        waiting = call.start("verify")
        server.post(f"/gates/{server.gate(task)['id']}/approve")
        answer = waiting.result().content[0].text

    assert ("passed: true" in answer, "FAILED: seq" in answer, answer.endswith("the cause\n")) == (True, True, True)
    assert len(answer) < 4000


def test_ask_returns_the_person_s_answer(call, server):
    task = server.post("/tasks", title="Tea")
    waiting = call.start("ask", question="Which tea?", options=["Green"], task_id=task["id"])

    server.post(f"/gates/{server.gate(task)['id']}/approve", note="Oolong")

    assert waiting.result().content[0].text == "Oolong"


def test_answers_are_bounded_and_errors_name_the_cause(call, server):
    task = server.post("/tasks", title="Long", description="word " * 15_000)

    assert len(call("brief", task_id=task["id"])) < MAX_ANSWER + 100
    assert "There is no task 999999" in call("brief", True, task_id=999999)
    assert "Give task_id" in call("comment", True, text="Where?")
    assert "either" in call("link", True, task_id=task["id"])
    assert "no step of a workflow" in call("transit", True, outcome="done")


def test_an_update_that_is_refused_and_repeated_adds_each_criterion_once(call, server):
    task = server.post("/tasks", title="Twice")

    call("update", True, task_id=task["id"], add_criteria=["One", "Two"], title="")
    call("update", task_id=task["id"], add_criteria=["One", "Two"])

    assert [each["text"] for each in server.get(f"/tasks/{task['id']}/checks")] == ["One", "Two"]


def test_an_argument_that_a_tool_does_not_know_is_named(call):
    answer = call.start("create", title="Misspelt", acceptance_criteria=["It loads"]).result()

    assert answer.content[1].text.startswith("Ignored: acceptance_criteria. create takes only title, description, crit")
