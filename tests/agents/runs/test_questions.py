"""An agent asks the person in its own words."""

import json

import pytest

from agents.acp import tool_calls
from agents.acp.policy import Request, Verdict, judge
from agents.runs.questions import MOST_OPEN
from tasks.lib.provenance import sign_job_token
from tests.conftest import ApiClient
from tests.factories import RunFactory
from tests.support.server import eventually


@pytest.mark.parametrize(
    ("form", "answer"),
    [
        ({"option": "Green"}, "Green"),
        ({"option": "Green", "note": "but weak"}, "Green\nbut weak"),
        ({"answer": "approve"}, "Yes."),
        ({"answer": "reject", "note": "Coffee"}, "No. Coffee"),
    ],
)
def test_the_inbox_shows_it_and_its_answer_gets_back(agent_api, owner, form, answer):
    asked = agent_api.post("/questions", question="Tea?", options=["Green", "<b>"]).json()
    assert ("Tea?" in (page := owner.get("/inbox").text), "&lt;b&gt;" in page) == (True, True)

    owner.post(f"/gate/{asked['id']}/answer", form)

    assert agent_api.get(f"/questions/{asked['id']}").json()["answer"] == answer


def test_an_agent_cannot_answer_flood_or_read_another_s(agent_api):
    other = RunFactory()
    ids = [agent_api.post("/questions", question=f"Tea {n % MOST_OPEN}?").json()["id"] for n in range(MOST_OPEN + 1)]

    assert ids[0] == ids[-1]
    assert "waiting already" in agent_api.post("/questions", question="More?").json()["detail"]
    assert agent_api.post(f"/gates/{ids[0]}/approve").status_code == 403
    assert ApiClient(sign_job_token(other.pk, other.attempt)).get(f"/questions/{ids[0]}").status_code == 404


def test_a_question_on_no_task_waits_in_the_inbox(api, owner):
    api.post("/questions", question="Which project?")

    assert "Which project?" in owner.get("/inbox").text


def test_a_question_keeps_its_lists_and_code_and_no_markup_of_its_own(api, owner):
    api.post("/questions", question="Which?\n\n- `a.py`\n- <script>b</script>")

    assert ("<li><code>a.py</code></li>" in (page := owner.get("/inbox").text), "<script>b" in page) == (True, False)


def test_an_answer_that_is_heard_starts_nothing_more(server):
    task = server.new_task()
    run = server.prompt(task, ["shell", "agentic ask Tea? --format text 2>/dev/null"])

    server.json("gate", "approve", server.gate(task)["id"], "--note", "Oolong")

    assert server.said(server.ended(run)).strip() == "Oolong"
    assert len(server.get(f"/tasks/{task['id']}/runs")) == 1


@pytest.mark.parametrize("is_early", [False, True])
def test_an_answer_that_the_agent_did_not_wait_for_is_its_next_prompt(server, tmp_path, is_early):
    task = server.new_task()
    run = server.prompt(task, ["shell", "agentic ask Tea? --no-wait"], ["wait_for", str(tmp_path / "go")])
    gate = server.gate(task)
    if not is_early:
        (tmp_path / "go").touch()
        server.ended(run)

    server.post(f"/gates/{gate['id']}/approve", note="Oolong")
    (tmp_path / "go").touch()

    second, first = eventually(lambda: len(runs := server.get(f"/tasks/{task['id']}/runs")) > 1 and runs)
    assert second["prompt"] == "You asked: Tea?\nMy answer: Oolong"
    assert server.ended(second)["session_id"] == server.run(first)["session_id"]


@pytest.mark.parametrize(
    ("update", "tool"),
    [
        ({"name": "mcp__agentic__tick"}, "tick"),
        ({"_meta": {"gemini-cli": {"mcp": {"server_name": "agentic", "tool_name": "ask"}}}}, "ask"),
        ({"_meta": {"is_mcp_tool_call": True}, "rawInput": {"server": "agentic", "tool": "tick"}}, "tick"),
        ({"name": "mcp__agentic__x__drop"}, ""),
        ({"title": "agentic: tick", "rawInput": {"server": "agentic", "tool": "tick"}}, ""),
    ],
    ids=json.dumps,
)
def test_only_our_own_tools_pass_without_a_gate(update, tool):
    call = tool_calls.merge({}, update, "/work")
    request = Request("other", call["title"], [], "", "", "/work", own_tool=call.get("own_tool", ""))

    assert request.own_tool == tool
    assert [judge(request, policy, []) == Verdict.ALLOW for policy in ("edits", "ask", "read")] == [
        bool(tool),
        tool == "ask",
        False,
    ]
