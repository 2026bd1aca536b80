import subprocess
import time
from datetime import timedelta
from types import SimpleNamespace

import psutil
import pytest
from django.utils import timezone

from agents.job_queue.services import finish_job
from agents.monitor import states
from agents.monitor.models import MonitoredSession
from agents.runs.merge import move_session
from agents.runs.sessions.models import Session
from agents.runs.transcript import Transcript
from agents.signals import run_queued
from agents.workflows.models import Enrollment
from tasks.models import Task
from tests.factories import GateFactory, RunFactory
from tests.support.agent_logs import INPUT, Claude, Codex, OpenCode, Pi
from tests.support.repositories import git
from tests.support.server import eventually


def own_run(**fields):
    run = RunFactory(session__label="Ours", was_prompted=True, started_at=timezone.now(), **fields)
    run_queued.send(None, run=run)
    return run


def test_a_run_of_ours_is_listed_once_with_or_without_its_agent_s_log(api, home, look):
    run = own_run(input_tokens=100, cached_tokens=0, output_tokens=5, cost=2, session__harness_id="claude")
    transcript = Transcript(run)
    transcript.add_tool_update({"toolCallId": "1", "rawInput": {"command": "make"}})
    transcript.flush()
    log = Claude(home)
    [alone] = look()
    assert [each["text"] for each in alone["tools"]] == ["make"]
    assert (alone["title"], alone["state"], alone["is_ours"], alone["input_tokens"]) == ("Ours", "working", True, 100)

    Session.objects.update(external_id=log.id)
    log.turn("A walrus")
    run.gates.add(GateFactory(task=run.task))
    assert [(each["id"], each["state"]) for each in look()] == [(alone["id"], "waiting")]

    finish_job(run, "cancelled")
    [both] = look()
    assert (both["state"], both["task_id"], both["input_tokens"], both["cost"]) == ("idle", run.task_id, 2 * INPUT, 2)
    assert api.get("/monitor/totals").json()["total"]["input_tokens"] == 2 * INPUT
    assert (Session.objects.count(), api.ids("/search?q=walrus&kind=session")) == (1, [])

    log.at = time.time() + 1
    log.prompt("Resumed in a terminal")
    assert look()[0]["state"] == "working"
    assert api.get(f"/monitor/sessions/{log.id}/transcript").json()[-1]["text"] == "Resumed in a terminal"


def test_a_summary_s_session_counts_but_is_not_listed(api, home, look):
    log = OpenCode(home).turn()
    own_run(session__external_id=log.id, session__is_hidden=True)

    assert look() == []
    assert api.get("/monitor/totals").json()["total"]["input_tokens"] == 2 * INPUT


def test_a_session_in_a_worktree_attaches_to_its_task_and_stays_removed(api, home, look, task, checkout):
    worktree = api.post(f"/tasks/{task['id']}/worktrees").json()
    Pi(home, worktree["path"], at=time.time() - 3600).turn("From before the worktree")
    log = Pi(home, worktree["path"], at=time.time() + 1).turn()

    session, earlier = look()

    assert (session["task_id"], session["project"], session["branch"]) == (
        task["id"],
        str(checkout),
        worktree["branch"],
    )
    assert earlier["task_id"] is None
    assert [(each["session_id"], each["harness_id"]) for each in api.get(f"/tasks/{task['id']}/sessions").json()] == [
        (log.id, "pi")
    ]
    api.delete(f"/tasks/{task['id']}/sessions/{log.id}")
    log.turn("More")
    assert look()[0]["task_id"] is None


def test_any_other_session_becomes_a_task_once(api, owner, home, look, checkout):
    (checkout / "src").mkdir()
    Codex(home, checkout / "src").turn("Fix #login !urgent\n\nIt hangs.")
    [session] = look()

    responses = [owner.post(f"/monitor/{session['id']}/task") for _ in range(2)]

    [task] = [api.task(pk) for pk in api.ids("/tasks")]
    assert {each.url for each in responses} == {f"/task/{task['id']}"}
    assert (task["title"], task["description"]) == ("Fix #login !urgent It hangs.", "Fix #login !urgent\n\nIt hangs.")
    assert api.ids("/repositories", "path") == [str(checkout)]
    assert api.ids(f"/tasks/{task['id']}/sessions", "cwd") == [str(checkout / "src")]
    assert api.ids("/search?q=hangs&kind=session", "task_id") == [task["id"]]
    assert git(checkout, "status", "--short") == ""


def test_a_session_whose_folder_is_gone_still_becomes_a_task(api, home, look):
    log = Claude(home, "/no/such/folder").turn()
    look()

    assert api.post(f"/monitor/sessions/{log.id}/task").json()["task_id"] == api.ids("/tasks")[0]


def test_an_agent_reads_only_the_sessions_of_its_task(api, agent_api, agent_run, home, look):
    own, other = Claude(home).turn("My walrus"), Claude(home).turn("Their walrus")
    sessions = f"/tasks/{agent_run.task_id}/sessions"
    early = Claude(home)
    for log in (early, other):  # It can attach any id, before the log is read or after.
        look()
        assert agent_api.post(sessions, session_id=log.id, harness_id="claude").status_code == 201
    early.turn("Another walrus")
    api.post(sessions, session_id=own.id, harness_id="claude")
    look()

    assert agent_api.ids("/monitor/sessions?q=walrus", "session_id") == [own.id]
    assert agent_api.ids("/search?q=walrus", "snippet") == ["My walrus make test It is fixed."]
    for log, status in ((own, 200), (other, 404), (early, 404)):
        pk = MonitoredSession.objects.get(external_id=log.id).pk
        paths = [f"/monitor/sessions/{key}{rest}" for key in (log.id, pk) for rest in ("", "/transcript")]
        assert {agent_api.get(path).status_code for path in paths} == {status}

    api.delete(f"{sessions}/{own.id}")
    assert agent_api.post(sessions, session_id=own.id, harness_id="claude").status_code == 403
    assert (agent_api.ids("/monitor/sessions?q=walrus"), agent_api.ids("/search?q=walrus")) == ([], [])


def test_a_merged_task_s_session_goes_along(api, agent_api, agent_run, home, look):
    log = Claude(home).turn(answer="A walrus")
    look()
    task_id = api.post(f"/monitor/sessions/{log.id}/task").json()["task_id"]

    move_session(agent_run.task, str(Session.objects.get(task=task_id).pk), True)

    assert agent_api.ids("/monitor/sessions", "session_id") == [log.id]
    assert agent_api.ids("/search?q=walrus", "task_id") == [agent_run.task_id]


def test_the_list_is_filtered_and_a_wrong_filter_is_named(api, home, look):
    Claude(home, "/a").turn("One")
    Pi(home, "/b").prompt("Two")
    look()

    for query in ("provider=pi", "state=working", "project=/b", "q=two"):
        assert api.ids(f"/monitor/sessions?{query}", "title") == ["Two"]
    assert "working" in api.get("/monitor/sessions?state=busy").json()["detail"]


def test_a_log_s_text_stays_text_on_every_page(owner, home, look):
    attack = '"><script>alert(1)<\\script>'
    log = Claude(home, f"/{attack}").turn(attack, attack, attack)
    log.call("TodoWrite", todos=[{"content": attack, "status": attack}])
    log.call(attack, path=attack)
    pk = look()[0]["id"]

    for url in ("", "/totals", f"/columns?id={pk}", f"/{pk}", f"/{pk}/entries", f"/{pk}/handoff"):
        text = owner.get(f"/monitor{url}").text
        assert ("<script>alert" in text, "&lt;script&gt;alert" in text) == (False, True), url


@pytest.fixture
def shell(tmp_path):
    """Stands for an agent: a process in the session's folder, which starts a command when told to."""
    (folder := tmp_path / "project").mkdir()
    with subprocess.Popen(["sh", "-c", "read line; cat; true"], cwd=folder, stdin=subprocess.PIPE) as process:
        yield SimpleNamespace(process=process, folder=folder)


def test_a_silent_call_is_waiting_until_its_command_runs(api, home, look, shell):
    log = Claude(home, shell.folder, at=time.time() - 60)
    log.prompt("Deploy")
    log.call("Bash", command="make deploy")
    look()
    states.review()
    assert api.ids("/monitor/sessions", "state") == ["waiting"]

    shell.process.stdin.write(b"yes\n")
    shell.process.stdin.flush()
    eventually(psutil.Process(shell.process.pid).children)
    states.review()
    assert api.ids("/monitor/sessions", "state") == ["working"]

    shell.process.communicate()
    MonitoredSession.objects.update(active_at=timezone.now() - timedelta(minutes=11))
    states.review()
    assert api.ids("/monitor/sessions", "state") == ["idle"]


def test_a_question_is_waiting_at_once_and_an_old_turn_is_idle(home, look):
    asking = Claude(home)
    asking.prompt("Plan it")
    asking.call("AskUserQuestion")
    Pi(home, at=time.time() - 3600).prompt("Killed")

    assert [each["state"] for each in look()] == ["waiting", "idle"]


def test_a_context_s_size_is_not_taken_from_another_agent(home, look):
    for harness, size in (("pi", 100_000), ("codex", 258_400)):
        own_run(session__harness_id=harness, model_used="m1", context_size=size)
    Pi(home).turn()

    assert [each["context_size"] for each in look() if not each["is_ours"]] == [100_000]


def test_resuming_again_goes_back_to_the_open_terminal(api, home, look):
    fields = {"provider": "pi", "intent": "resume", "name": "Own", "is_default": True}
    api.post("/command-templates", command="cat --session={{session_id}}", **fields)
    longer, log = Pi(home, home, id="abc-2").turn(), Pi(home, home, id="abc").turn()
    look()

    def resume(log):
        return api.post(f"/monitor/sessions/{log.id}/terminal").json()["id"]

    other, first = resume(longer), resume(log)

    assert other != first == resume(log)
    api.post(f"/processes/{first}/stop")
    assert resume(log) not in (other, first)


def test_the_steps_of_a_task_s_workflow_share_a_card(owner, make):
    task = Task.objects.get(pk=make("Add VAT"))
    enrollment = Enrollment.objects.create(task=task, name="flow", frozen={})
    runs = [own_run(task=task, visit=enrollment.visits.create(name=name), cost=1) for name in "abcd"]
    chat = own_run(task=task)
    for run in runs[1:]:
        finish_job(run, "succeeded")

    cards = owner.get("/monitor").context["cards"]

    assert {card.session.session: (len(card.steps), card.cost) for card in cards} == {
        runs[0].session: (4, 4),
        chat.session: (0, 0),
    }
    assert len(owner.get(f"/monitor?task={task.pk}").context["cards"]) == 5
