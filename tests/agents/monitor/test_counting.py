"""Each request to a model counts once, however many logs repeat it."""

import importlib
import json
import os
import time
from datetime import UTC, datetime
from types import SimpleNamespace
from uuid import uuid4

import pytest
from django.apps import apps
from django.db import connection

from agents.harnesses.models import Harness
from agents.job_queue.services import stop_job
from agents.monitor.formats.codex_scripts import calls_in
from agents.monitor.models import LoggedRequest, MonitoredSession, SessionLog
from agents.monitor.services import read_again
from agents.runs.models import Run
from tests.agents.monitor.test_logs import of_requests, used
from tests.support.agent_logs import Claude, Codex, Gemini, Pi

upgrade = importlib.import_module("agents.migrations.0015_count_logs_again")


def total(api):
    return used(api.get("/monitor/totals").json()["total"])


def records_of(log):
    return [json.loads(line) for line in log.path.read_text().splitlines()]


def timed_id(at):
    digits = f"{int(at * 1000):012x}"
    return f"{digits[:8]}-{digits[8:]}-7{str(uuid4())[15:]}"


def archive(log):
    (folder := log.home / ".codex/archived_sessions").mkdir(exist_ok=True)
    log.path = log.path.rename(folder / log.path.name)


def fork_of(parent, keeps_times=False, **header):
    """Codex copies the parent's records after the fork's header, and counts on from the parent's total."""
    fork = Codex(parent.home, at=parent.at + 60)
    fork.path.write_text("")
    fork.add("session_meta", id=fork.id, cwd=fork.folder, timestamp=fork.now, **header)
    fork.write(*(each if keeps_times else each | {"timestamp": fork.now} for each in records_of(parent)))
    fork.requests = parent.requests
    return fork


@pytest.mark.parametrize("keeps_times", [False, True])
def test_a_codex_fork_and_its_fork_count_only_their_own_requests(home, look, keeps_times):
    parent = Codex(home, at=time.time() - 600).turn().turn()
    fork = fork_of(parent, keeps_times, forked_from_id=parent.id)
    look()
    fork.at += 5
    second = fork_of(fork.turn(), keeps_times, forked_from_id=fork.id)
    second.at += 5
    second.answer("Once more.")

    assert {each["session_id"]: used(each) for each in look()} == {
        parent.id: of_requests(4),
        fork.id: of_requests(2),
        second.id: of_requests(1),
    }


@pytest.mark.parametrize("mark", ["turn", "ordinal"])
def test_codex_subagents_that_answer_at_once_and_alike_each_count(home, look, mark):
    parent = Codex(home, at=time.time() - 600).turn()
    source = {"subagent": {"thread_spawn": {"parent_thread_id": parent.id}}}
    own_from = {"subagent_history_start_ordinal": len(records_of(parent)) + 1} if mark == "ordinal" else {}
    for _ in range(2):
        side = fork_of(parent, source=source, **own_from)
        if mark == "turn":
            side.add("event_msg", type="task_started", turn_id=timed_id(side.at + 0.01))
        side.answer("Found it.")
        side.path.write_text(
            "".join(f"{json.dumps(each | {'ordinal': n})}\n" for n, each in enumerate(records_of(side)))
        )

    assert [used(each) for each in look()] == [of_requests(4)]


def test_an_archived_codex_session_counts_once(api, home, look):
    archive(Codex(home).turn())
    later = Codex(home).turn()
    assert len(look()) == 2

    archive(later)

    assert [used(each) for each in look()] == [of_requests(2)] * 2
    assert total(api) == of_requests(4)


@pytest.mark.parametrize("agent", [Claude, Pi, Gemini])
def test_a_resumed_copy_with_a_new_id_counts_only_what_it_adds(api, home, look, agent):
    first = agent(home, at=time.time() - 600).turn()
    os.utime(first.path, (0, first.at))
    copy = agent(home)
    copy.path.write_text(first.path.read_text().replace(first.id, copy.id))
    copy.answer("More.")
    right = {first.id: of_requests(2), copy.id: of_requests(1)}

    assert {each["session_id"]: used(each) for each in look()} == right
    for log in SessionLog.objects.all():
        read_again(log)
    assert {each["session_id"]: used(each) for each in look()} == right
    first.path.unlink()
    assert ([used(each) for each in look()], total(api)) == ([of_requests(1)], of_requests(3))
    first.path.write_text("")
    assert ([used(each) for each in look()], total(api)) == ([of_requests(3)], of_requests(3))


def test_sums_of_the_released_version_are_corrected_or_kept(api, home, look):
    parent = Codex(home, at=time.time() - 600).turn()
    fork, deleted, archived = fork_of(parent, forked_from_id=parent.id), Claude(home).turn(), Codex(home).turn()
    fork.at += 5
    fork.turn()
    look()
    deleted.path.unlink()
    archived.path.rename(aside := home / "aside")
    look()
    LoggedRequest.objects.all().delete()
    for log in SessionLog.objects.all():
        days = {f"{datetime.now(UTC).astimezone():%F}": [*of_requests(4 if fork.id in log.path else 2), 0]}
        kept = {name: log.digest[name] for name in ("at", "is_side")}
        log.digest = kept | {"days": days} | ({"requests": {}} if log.stamp else {})
        log.save()
    aside.rename(archived.path)
    archive(archived)

    upgrade.read_logs_again(apps, SimpleNamespace(connection=connection))

    assert [used(each) for each in look()] == [of_requests(2)] * 3
    assert total(api) == of_requests(8)
    archived.path.unlink()
    look()
    assert total(api) == of_requests(8)


PATCH = "*** Begin Patch\\n*** Add File: a.py\\n+x\\n*** End Patch"


@pytest.mark.parametrize(
    ("script", "kind", "text"),
    [
        ('const r = await tools.exec_command({cmd:"echo \\"a\\"",workdir:"/x"});text(r.output)', "execute", 'echo "a"'),
        (
            "await Promise.all([tools.exec_command({'cmd': 'ls'}), tools.exec_command({cmd: `pwd`})])",
            "execute",
            "ls\npwd",
        ),
        ('const cmd = "make"; await tools.exec_command({cmd})', "execute", "make"),
        ("for (const c of all) await tools.exec_command({cmd: c})", "execute", "for (const c of all) await"),
        (f'const patch = "{PATCH}"; text(await tools.apply_patch(patch))', "edit", "a.py"),
        ('await tools.view_image({path: "a.png"})', "read", "a.png"),
        ('text("tools.exec_command({cmd: 1})")', "other", 'text("tools.'),
    ],
)
def test_the_tools_in_a_codex_script_are_found(script, kind, text):
    [call] = calls_in("1", script)

    assert call.kind == kind
    assert (call.command or call.subject).startswith(text)


def test_a_codex_script_shows_its_command_and_plan_and_may_wait(home, look, said, monkeypatch, tmp_path):
    log = Codex(home, folder=tmp_path, at=time.time() - 20)
    log.prompt("Deploy")
    script = (
        'await tools.update_plan({plan: [{step: "Ship", status: "pending"}]}); await tools.exec_command({cmd: "make"})'
    )
    log.add("response_item", type="custom_tool_call", name="exec", call_id="1", input=script)
    agent = SimpleNamespace(pid=2, parent=1, began=0, folder=str(tmp_path))
    monkeypatch.setattr("agents.monitor.states._Machine.processes", [agent])
    look()

    [session] = look()
    assert (session["state"], session["tools"][-1]["text"]) == ("waiting", "make")
    assert session["plan"] == [{"content": "Ship", "status": "pending"}]
    texts = ["Script completed\nWall time 0.1 seconds\nOutput:\n", json.dumps({"exit_code": 2, "output": "No rule"})]
    output = [{"type": "input_text", "text": text} for text in texts]
    log.add("response_item", type="custom_tool_call_output", call_id="1", output=output)
    assert (look()[0]["tools"][-1]["status"], said(session)[-1]) == ("failed", "make")


def test_a_plan_s_session_belongs_to_its_repository_also_in_a_released_home(api, task, repository):
    Harness.objects.filter(pk="pi").update(command="true")
    plan = api.post("/plans", goal="Tidy up", repository_id=repository["id"], harness_id="pi")
    assert plan.status_code == 201, plan.text
    stop_job(Run.objects.get())

    row = MonitoredSession.objects.get()
    assert row.project == repository["path"]
    MonitoredSession.objects.update(project=row.folder)
    upgrade.name_projects(apps, SimpleNamespace(connection=connection))
    assert MonitoredSession.objects.get().project == repository["path"]
