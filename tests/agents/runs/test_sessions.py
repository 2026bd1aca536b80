import json
import subprocess

import pytest

from agents.terminals.session_links import fill_command

AWKWARD = "a b'\"$(touch gone)`x`;&{session}\\"


def test_a_session_attached_by_hand_gets_its_links(api, task, checkout):
    api.patch(
        "/settings",
        openchamber_url="http://box:3001/",
        terminal_url_template="term://open{cwd}?h={harness}&s={session}",
    )

    session = api.post(
        f"/tasks/{task['id']}/sessions", session_id="ses/1&x", harness_id="opencode2", label="repro"
    ).json()

    folder = f"{checkout.parents[1]}/my%20projects/caf%C3%A9"
    assert {link["id"]: link.get("url") or link["command"] for link in session["links"]} == {
        "openchamber": "http://box:3001/?session=ses%2F1%26x",
        "terminal": f"term://open{folder}?h=OpenCode%202&s=ses%2F1%26x",
        "command": f"cd '{checkout}' && opencode2 --session 'ses/1&x'",
    }
    assert api.get(f"/tasks/{task['id']}").json()["sessions"] == [session]
    assert api.post(f"/tasks/{task['id']}/sessions", session_id="ses/1&x", harness_id="opencode2").json() == session


@pytest.mark.parametrize(
    "template", ["printf %s {cwd}", 'printf %s "{cwd}"', "printf '%s' '{cwd}'", 'printf "%s" \'\'"""{cwd}"']
)
def test_a_value_stays_one_word_however_the_template_quotes_it(template, tmp_path):
    command = fill_command(template, {"cwd": AWKWARD, "session": "no"})

    assert subprocess.check_output(["sh", "-c", command], cwd=tmp_path, text=True) == AWKWARD


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ({"session_id": " "}, "Give the session’s id"),
        ({"session_id": "--yolo"}, "does not start with"),
        ({"session_id": "a", "cwd": "/no/such"}, "There is no folder"),
        ({"session_id": "a", "harness_id": "nope"}, "There is no harness"),
    ],
)
def test_a_bad_session_is_refused(api, task, body, cause):
    assert cause in api.post(f"/tasks/{task['id']}/sessions", **body).json()["detail"]


def test_a_run_s_session_is_listed_and_removing_it_keeps_the_run(server):
    task = server.new_task()
    run = server.ended(server.prompt(task, ["say", "One"]))
    server.ended(server.post(f"/tasks/{task['id']}/context/refresh"))

    assert [each["session_id"] for each in server.json("session", "list", task["id"])] == [run["session_id"]]
    server.cli("session", "remove", task["id"], run["session_id"])

    assert (server.json("session", "list", task["id"]), server.said(run)) == ([], "One")
    assert server.ended(server.prompt(task, ["say", "Two"]))["session_id"] != run["session_id"]


def test_an_attached_session_can_be_continued_without_its_earlier_cost(server):
    elsewhere = server.ended(server.prompt(server.new_task(), ["say", "Elsewhere"], ["spend", 5]))
    task = server.new_task()
    session = server.json("session", "add", task["id"], elsewhere["session_id"], "--cwd", elsewhere["cwd"])

    run = server.ended(server.prompt(task, ["recall"], ["spend", 1], session=session["id"]))

    assert "Elsewhere" in json.loads(server.said(run))["prompts"][0]
    assert run["cost"] is None
    assert server.json("session", "get", task["id"], session["id"])["cwd"] == elsewhere["cwd"]


def test_an_attached_session_that_cannot_be_reopened_keeps_its_id(server):
    task = server.new_task()
    session = server.post(f"/tasks/{task['id']}/sessions", session_id="ses_typo")

    run = server.ended(server.prompt(task, ["say", "Hi"], session=session["id"]))

    assert ("could not reopen the session ses_typo" in run["error"], run["session_id"]) == (True, "ses_typo")
