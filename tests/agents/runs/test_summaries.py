import json
from pathlib import Path

import pytest

from agents.context.answers import parse_reply
from tasks.lib.errors import Invalid
from tests.support.server import eventually, script

ANSWER = '{"summary": "Half done.", "next_steps": [{"text": "Test it", "done": true}, "Ship it"]}'
STEPS = [{"text": "Test it", "done": True}, {"text": "Ship it", "done": False}]


@pytest.mark.parametrize(
    "reply",
    [
        ANSWER,
        f"Here it is:\n```json\n{ANSWER}\n```\nAnything else?",
        f'The shape is {{"summary": "..."}}, so: {ANSWER} {{"unrelated": 1}}',
        json.dumps({"result": json.loads(ANSWER)}, indent=2),
    ],
)
def test_the_answer_is_found_among_other_text(reply):
    assert parse_reply(reply) == ("Half done.", STEPS)


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (" ", "gave no answer"),
        ("It is half done.", "no complete JSON object"),
        (ANSWER[:50], "no complete JSON object"),
        ('{"a":' * 100_000, "no complete JSON object"),
        ('{"summary": ""}', "empty or not text"),
        ('{"summary": ["a"]}', "empty or not text"),
        ('{"summary": "a", "next_steps": "b"}', "not a list"),
    ],
    ids=lambda value: value[:20],
)
def test_an_unusable_answer_says_why(reply, cause):
    with pytest.raises(Invalid, match=cause):
        parse_reply(reply)


def test_a_refresh_rewrites_summary_and_steps_as_the_agent(server):
    task = server.new_task(description=script(["say", ANSWER]), summary="Old")

    context = server.json("context", "refresh", task["id"], "--wait")

    assert (context["summary"], context["next_steps"]) == ("Half done.", STEPS)
    event = next(each for each in server.get(f"/tasks/{task['id']}/timeline") if each["type"] == "context_updated")
    assert (event["actor"], event["data_json"]["changes"]["summary"]["from"]) == ("agent", "Old")


@pytest.mark.parametrize("reply", ["I would rather not.", '{"summary": "New", "next_steps": [{"done": true}]}'])
def test_an_unusable_answer_leaves_the_old_ones(server, reply):
    task = server.new_task(description=script(["say", reply]), summary="Old", next_steps=STEPS)

    result = server.cli("context", "refresh", task["id"], "--wait")

    assert (result.returncode, "The summary was left as it was." in result.stderr) == (1, True)
    assert server.get(f"/tasks/{task['id']}/context").items() >= {"summary": "Old", "next_steps": STEPS}.items()
    assert "The summary was left as it was." in server.http.get(f"/task/{task['id']}").text


def test_an_answer_that_names_no_steps_keeps_them(server):
    task = server.new_task(description=script(["say", '{"summary": "New"}']), next_steps=STEPS)

    context = server.json("context", "refresh", task["id"], "--wait")

    assert (context["summary"], context["next_steps"]) == ("New", STEPS)


def test_steps_that_a_person_edits_during_a_refresh_stay(server, tmp_path):
    task = server.new_task(description=script(["say", "Reading."], ["wait_for", str(tmp_path / "go")], ["say", ANSWER]))
    run, mine = server.post(f"/tasks/{task['id']}/context/refresh"), [{"text": "Ask first", "done": False}]
    eventually(lambda: server.said(run))

    server.patch(f"/tasks/{task['id']}", next_steps=mine)
    (tmp_path / "go").touch()
    server.ended(run)

    assert server.get(f"/tasks/{task['id']}/context").items() >= {"summary": "Half done.", "next_steps": mine}.items()


def test_a_summary_run_may_only_read_whatever_the_harness_s_policy(server):
    read = {"kind": "read", "locations": [{"path": "app.py"}]}
    steps = ["ask", read], ["write", "a.txt", "x"], ["run", "touch b.txt"], ["say", ANSWER]
    task = server.new_task(description=script(*steps), harness_id=server.add_scripted_agent(permissions="auto"))
    worktree = server.post(f"/tasks/{task['id']}/worktrees")

    run = server.ended(server.post(f"/tasks/{task['id']}/context/refresh"))

    assert server.said(run).startswith("[allow_once][reject_once][reject_once]")
    assert not list(Path(worktree["path"]).glob("*.txt"))


def test_the_agent_is_told_what_has_happened(server):
    task = server.new_task()
    server.ended(server.prompt(task, ["write", "prices.txt", "1"], ["shell", "echo Prices corrected | rev"]))

    run = server.ended(server.post(f"/tasks/{task['id']}/context/refresh"))

    assert "?? prices.txt" in run["prompt"]
    assert "Prices corrected"[::-1] in run["prompt"]
