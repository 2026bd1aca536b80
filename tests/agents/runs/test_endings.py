"""Silence, time limits and the provider's limits."""

import re
import time
from datetime import UTC, datetime, timedelta

import pytest

from agents.acp.limits import Limit, limit_in
from agents.harnesses import client
from agents.harnesses.models import Harness
from agents.runs import holds
from agents.runs.models import Run
from tests.factories import RunFactory
from tests.support.server import SCRIPTED_AGENT, Server, eventually


@pytest.fixture(scope="module")
def impatient(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("impatient"), {"AGENTIC_SILENCE_TIMEOUT": "3"}) as server:
        server.start().add_scripted_agent(is_default=True)
        yield server


@pytest.mark.slow
def test_an_agent_that_goes_silent_fails_with_the_end_of_its_stderr(impatient):
    run = impatient.ended(impatient.prompt(impatient.new_task(), ["say", "Hm"], ["complain", "socket stuck"], ["hang"]))

    assert run["status"] == "failed"
    assert run["error"].startswith("Scripted said nothing for 3 seconds")
    assert run["error"].endswith("socket stuck")


def test_waiting_at_a_gate_or_on_a_tool_is_not_silence(impatient):
    tool = {"sessionUpdate": "tool_call", "toolCallId": "1", "status": "in_progress"}
    on_tool = impatient.prompt(impatient.new_task(), ["update", tool], ["sleep", 4])
    at_gate = impatient.prompt(task := impatient.new_task(), ["run", "date"])
    gate = impatient.gate(task)

    time.sleep(4)
    impatient.post(f"/gates/{gate['id']}/approve")

    assert [impatient.ended(run)["status"] for run in (on_tool, at_gate)] == ["succeeded", "succeeded"]


def test_a_run_that_goes_on_too_long_fails(impatient):
    impatient.patch("/settings", job_timeout="2")
    try:
        run = impatient.ended(impatient.prompt(impatient.new_task(), ["count", 10_000, 0.1]))
    finally:
        impatient.call("DELETE", "/settings/job_timeout")

    assert "reached the time limit of 2 seconds" in run["error"]


def test_an_agent_that_never_answers_is_given_up(db, tmp_path):
    agent = client.Client(
        Harness(name="Mute", command="python3", args=[SCRIPTED_AGENT, "--silent"]), str(tmp_path), False, {}, "mute"
    )
    agent.startup_seconds = 1

    with pytest.raises(client.AgentFailed, match="Mute did not answer within 1 seconds"):
        agent.initialize()
    agent.connection.close()


def test_a_limit_makes_the_run_wait_and_holds_only_that_harness_back(server, tmp_path):
    harness = server.add_scripted_agent()
    resets_at = (datetime.now(UTC) + timedelta(hours=2)).replace(microsecond=0)
    error = {"code": -32003, "message": "Out of your five hours", "data": {"resetsAt": resets_at.isoformat()}}
    limited = ["once", str(tmp_path / "once"), [["answer", {"error": error}]]]
    run = server.prompt(task := server.new_task(), limited, ["say", "Done"], harness_id=harness)
    eventually(lambda: server.run(run)["waiting_for"] == "limit")

    held = server.prompt(server.new_task(), ["say", "Hi"], harness_id=harness)
    other = server.ended(server.prompt(server.new_task(), ["say", "Hi"]))

    assert (other["status"], server.run(held)["waiting_for"]) == ("succeeded", "limit")
    until = datetime.fromisoformat(server.get(f"/harnesses/{harness}")["held_until"])
    assert abs(until - resets_at) < timedelta(seconds=1)
    for page in ("/queue", f"/task/{task['id']}"):
        assert server.run(run)["waiting_reason"] in server.http.get(page).text
    server.json("harness", "release", harness)
    assert [server.ended(each)["status"] for each in (run, held)] == ["succeeded", "succeeded"]


def test_a_run_goes_on_by_itself_when_the_limit_has_passed(server, tmp_path):
    error = {"code": -32603, "message": "Rate limit reached. Please try again in 1.5s."}
    limited = ["once", str(tmp_path / "once"), [["answer", {"error": error}]]]

    run = server.ended(
        server.prompt(server.new_task(), limited, ["say", "Done"], harness_id=server.add_scripted_agent())
    )

    assert (run["status"], run["attempt"]) == ("succeeded", 2)


@pytest.mark.parametrize(
    ("error", "seconds"),
    [
        ("429 Too Many Requests", None),
        ("You’ve hit your weekly limit", None),
        ("RESOURCE_EXHAUSTED. Please retry in 12.5s.", 12.5),
        ("Rate limit reached. Try again in 6m0s", 360),
        ("rate_limit_error: try again in 250ms", 0.25),
        ("You've hit your usage limit. Try again in 1 day 2 hours 5 minutes.", 93900),
    ],
)
def test_a_limit_is_recognised_with_its_wait(error, seconds):
    limit = limit_in(error)

    assert (limit.resets_at and limit.resets_at - time.time()) == (seconds and pytest.approx(seconds, abs=0.2))


@pytest.mark.parametrize(
    ("error", "expected"),
    [
        ("You've hit your limit · resets 3pm (Asia/Tokyo)", r".* 06:00"),
        ("You've hit your usage limit. Try again at Jan 5th, 2090 3:45 PM (UTC).", "2090-01-05 15:45"),
        ("Claude usage limit reached|4102444800", "2100-01-01 00:00"),
    ],
)
def test_a_limit_that_names_a_time_is_waited_out_until_then(error, expected):
    resets_at = limit_in(error).resets_at

    assert re.fullmatch(expected, f"{datetime.fromtimestamp(resets_at, UTC):%Y-%m-%d %H:%M}")
    assert resets_at > time.time() - 300


@pytest.mark.parametrize(
    "error",
    [
        "400: prompt is too long: 200,429 tokens",
        "request req_429a failed",
        "429 insufficient_quota",
        "Bad key",
        "TypeError in /home/me/rate-limiter/plugin.js:429:7",
        "429 Request too large; see /account/rate-limits",
    ],
)
def test_an_error_that_no_wait_mends_is_no_limit(error):
    assert limit_in(error) is None


def test_waits_with_no_named_end_grow_and_then_the_run_fails(db):
    run, waits = RunFactory(), []

    while run.is_active:
        Run.objects.update(status="running")
        Harness.objects.update(held_until=None)
        holds.wait_out(run, Limit("429"), has_worked=False)
        run = Run.objects.get()
        if until := Harness.objects.get(pk="opencode").held_until:
            waits.append(round((until - datetime.now(UTC)).total_seconds(), -1))

    assert waits == [30, 60, 120, 240, 480, 960, *[1800] * 14]
    assert "still limited after 20 waits" in run.error
