"""Every process is killed at one step of a landing after another, as a power cut would."""

import os
import shutil
from contextlib import suppress

import psutil
import pytest

from tests.support.projects import Project
from tests.support.repositories import git, write
from tests.support.server import eventually

# Stands still before or after a worker's first call of git whose arguments match the pattern in a file.
GIT = """#!/bin/sh
stall() {{
  [ -e "{folder}/$1" ] && [ -z "${{AGENTIC_WEB_PROCESS+set}}" ] || return 0
  pattern=$(cat "{folder}/$1")
  case "$2" in $pattern) rm "{folder}/$1"; touch "{folder}/reached"; sleep 1000;; esac
}}
stall before "$*"
{git} "$@"; code=$?
stall after "$*"
exit $code
"""
# When, at which call, and whether the branch has moved by then.
STEPS = [
    ("before", "*merge-tree*", False),
    ("after", "*worktree add*", False),
    ("after", "*commit --message*", False),
    ("before", "version", False),  # The check's command.
    ("before", "-c core.trustctime=false read-tree*", False),
    ("after", "-c core.trustctime=false read-tree*", False),
    ("before", "update-ref -m agentic: land*", False),
    ("after", "update-ref -m agentic: land*", True),
    ("before", "*hook run post-merge*", True),
    ("after", "*worktree remove*", None),
    ("before", "*update-ref -m agentic: Landed*", True),
    ("after", "*update-ref -m agentic: Landed*", True),
]


def kill_everything(server):
    while processes := server.processes():
        for send in (psutil.Process.suspend, psutil.Process.kill):  # None gets to clean up after another.
            for process in processes:
                with suppress(psutil.NoSuchProcess):
                    send(process)
    server.process.wait()


@pytest.mark.slow
def test_a_kill_at_any_step_leaves_the_branch_before_or_after_and_the_records_agree(own_server, tmp_path):
    write(tmp_path, {"bin/git": GIT.format(folder=tmp_path, git=shutil.which("git"))})
    (tmp_path / "bin/git").chmod(0o755)
    server = own_server
    server.env["PATH"] = f"{tmp_path / 'bin'}{os.pathsep}{server.env['PATH']}"
    project = Project(server.start(), checks=["git version"])
    project.hook("post-merge", "true")
    write(project.checkout, {"README.md": "My own edit\n"})

    for number, (when, call, has_moved) in enumerate(STEPS):
        files = {"app.py": f"step {number}\n", f"new-{number}": "new\n"}
        task, before = project.task(files, title=f"Step {number}"), project.log("%H")
        (tmp_path / when).write_text(call)
        landing = project.start("land", task)
        eventually((tmp_path / "reached").exists)
        kill_everything(server)
        (tmp_path / "reached").unlink()

        history = project.log("%H")
        assert before in (history, history[1:]), call
        assert has_moved in (None, history != before), call
        assert len(git(project.checkout, "diff", "--name-only", before[0], "main").split()) in (0, len(files))

        server.start()
        ended = project.ended(landing)
        assert (ended["status"], project.status(task)) == ("succeeded", "done"), (call, ended["error"])
        assert project.log("%H") == [ended["parts"][0]["result"], *before], call
        assert [(each["status"], each["external_ref"]) for each in project.changes(task)] == [
            ("accepted", ended["parts"][0]["result"])
        ]
        assert git(project.checkout, "status", "--porcelain") == " M README.md", call
        assert git(task["path"], "status", "--porcelain") == "", call
        assert "_checks" not in git(project.checkout, "worktree", "list")
