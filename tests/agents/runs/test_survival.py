"""Runs while the app's own processes are killed."""

import json
import os
import signal
from pathlib import Path

import pytest

from tests.support.chaos import wreak_havoc
from tests.support.server import eventually, is_running, kill_all, words_of


@pytest.fixture
def app(own_server):
    own_server.start().add_scripted_agent(id="scripted", is_default=True)
    return own_server


def kill_worker(app, run):
    os.kill(app.worker_of(run), signal.SIGKILL)


def kill_everything(app, run):
    kill_all([each for each in app.descendants() if "scripted_agent" not in " ".join(words_of(each)[:3])])
    app.process.kill()
    app.process.wait()
    app.start()


def restart(app, run):
    app.stop()
    app.start()


@pytest.mark.parametrize("cut_off", [kill_worker, kill_everything, restart])
@pytest.mark.slow_but_for_the_first
def test_a_run_that_is_cut_off_goes_on_in_its_session_and_repeats_nothing(app, tmp_path, cut_off):
    first_attempt = [["write", "a.txt", "a"], ["escape", str(tmp_path / "pid")], ["say", "Half"], ["hang"]]
    run = app.prompt(
        app.new_task(), ["alone", str(tmp_path)], ["once", str(tmp_path / "once"), first_attempt], ["recall"]
    )
    eventually(lambda: "Half" in app.said(run))
    before, session = app.events(run), app.run(run)["session_id"]

    cut_off(app, run)
    run = app.ended(run)

    assert (run["status"], run["attempt"], run["session_id"]) == ("succeeded", 2, session)
    assert app.events(run)[: len(before)] == before
    said, _half, recalled = app.said(run).partition("Half")
    assert said == "[allow_once]"
    assert json.loads(recalled)["prompts"][1].startswith("You were interrupted")
    assert [each["path"] for each in run["changed_files"]] == ["a.txt"]
    assert not (tmp_path / "overlap").exists()
    assert not is_running(int((tmp_path / "pid").read_text()))


def test_a_run_with_no_retry_left_fails_and_a_gate_offers_one(app, tmp_path):
    app.patch("/settings", job_retries="0")
    task = app.new_task()
    run = app.prompt(task, ["once", str(tmp_path / "once"), [["write", "a.txt", "a"], ["hang"]]], ["say", "Done"])
    eventually(lambda: Path(run["cwd"], "a.txt").exists())

    kill_worker(app, run)

    assert "no retry is left" in app.ended(run)["error"]
    assert eventually(lambda: app.run(run)["changed_files"])[0]["path"] == "a.txt"
    app.post(f"/gates/{app.gate(task)['id']}/approve")
    again = app.ended(app.get(f"/tasks/{task['id']}/runs")[0])
    assert (again["status"], again["session_id"]) == ("succeeded", app.run(run)["session_id"])


@pytest.mark.slow
def test_a_frozen_worker_is_replaced_when_its_lease_lapses(app, tmp_path):
    first_attempt = [["say", "Half"], ["hang"]]
    run = app.prompt(
        app.new_task(), ["alone", str(tmp_path)], ["once", str(tmp_path / "once"), first_attempt], ["say", "Done"]
    )
    eventually(lambda: app.said(run))
    frozen = app.worker_of(run)
    with app.database_held():  # Frozen inside a transaction it would stop every writer, as in any SQLite program.
        os.kill(frozen, signal.SIGSTOP)

    assert (app.ended(run)["status"], app.said(run), is_running(frozen)) == ("succeeded", "HalfDone", False)
    assert not (tmp_path / "overlap").exists()


def test_an_answer_for_an_agent_that_has_died_is_told_so(app):
    task = app.new_task()
    run = app.prompt(task, ["run", "touch ran"])
    gate, worker = app.gate(task), app.worker_of(run)
    os.kill(worker, signal.SIGKILL)
    eventually(lambda: not is_running(worker))

    late = app.cli("gate", "approve", gate["id"])

    assert late.returncode == 1
    assert "has died" in late.stderr or "has stopped" in late.stderr
    assert eventually(lambda: app.gate(task)["id"] != gate["id"])
    assert not Path(run["cwd"], "ran").exists()


@pytest.mark.slow
def test_a_setup_that_is_cut_off_runs_again_and_says_so(app, tmp_path):
    task = app.new_task()
    setup = f"echo begun; test -e '{tmp_path}/once' || {{ touch '{tmp_path}/once'; sleep 600; }}"
    app.patch(f"/repositories/{task['repository_ids'][0]}/recipe", setup=setup)
    run = app.prompt(task, ["say", "Hi"])
    eventually(lambda: "begun" in app.get("/processes/1")["log"])

    kill_everything(app, run)

    assert app.ended(run)["status"] == "succeeded"
    assert app.get("/processes/1")["log"] == "begun\n\n[Agentic was cut off here, and runs the command again.]\nbegun\n"
    assert not [each for each in app.processes() if each.info["name"] == "sleep"]


@pytest.mark.slow
def test_random_kills_lose_nothing_double_nothing_and_leave_nothing(own_server):
    outcome = wreak_havoc(own_server, kills=12, seed=7)

    assert outcome.problems == []
    assert outcome.retries > 0
