"""Runs, checks and steps in a sandbox, on the real server."""

import shlex

import pytest

from tests.support.repositories import git, write
from tests.support.server import script
from tests.support.workflows import Flows


@pytest.fixture
def flows(server):
    return Flows(server)


def test_a_task_s_agent_commits_in_each_of_its_worktrees_and_reads_what_was_attached(server, flows, bwrap):
    other = Flows(server)
    harness = server.add_scripted_agent(sandbox="bubblewrap", state_paths="~/scripted-sessions")
    task = flows.task()
    second = server.post(f"/tasks/{task['id']}/worktrees", repository_id=other.id)["path"]
    command = f"cd {shlex.quote(second)} && git commit -q --allow-empty -m Second; cat ~/.agentic/attachments/*/*/*"
    fields = {"harness_id": harness, "worktree_id": task["worktree"]["id"]}

    run = server.prompt(task, ["shell", command], attachments=[{"name": "note.txt", "base64": "SGk="}], **fields)

    assert (server.ended(run)["error"], server.said(run)) == ("", "Hi")
    assert git(second, "log", "-1", "--format=%s") == "Second"


def test_a_step_s_own_wrapper_is_run_and_a_missing_one_starts_nothing(server, flows, tmp_path):
    write(tmp_path, {"jail": '#!/bin/sh\nexport JAIL="$1"; shift; exec "$@"'})
    (tmp_path / "jail").chmod(0o755)
    server.json("repository", "recipe", flows.id, "--sandbox", f"wrapper {tmp_path}/gone")
    steps = {
        "one": {
            "agent": script(["shell", "echo $JAIL"]),
            "sandbox": f"wrapper {tmp_path}/jail {{folder}}",
            "next": "two",
        },
        "two": {"agent": script(["shell", "touch ran"])},
    }

    task = flows.enrolled(steps, "touch ran")

    assert "“wrapper gone” cannot be used" in flows.rest(task, "parked")["reason"]
    first, second = flows.runs(task)
    assert (first["sandbox"], server.said(first).strip()) == ("wrapper jail", str(flows.folder(task)))
    assert (second["sandbox"], second["status"], flows.verify(task)["status"]) == ("", "failed", "failed")
    assert not (flows.folder(task) / "ran").exists()
    server.patch(f"/repositories/{flows.id}/recipe", sandbox="")
