"""Where a sandbox is chosen, by whom, and which choice counts."""

import json
import os
import shlex
import sys

import pytest
from django.urls import reverse
from django.utils import timezone

from agentic_site.import_export.tables import put_to_rest
from agentic_site.server.doctor import examine
from agents.confinement import policy
from agents.confinement.launcher import Sandbox
from agents.confinement.mounts import Places
from agents.harnesses.models import Harness
from agents.processes.models import Process
from agents.runs.models import Run
from agents.sandbox import bubblewrap
from agents.sandbox.choice import Choice
from agents.worktrees.models import Recipe, Worktree
from tasks.lib.errors import Refused
from tasks.models import Gate
from tests.agentic_site.import_export.conftest import content_of
from tests.factories import RunFactory, SessionFactory
from tests.support.repositories import make_repository, write
from tests.support.server import eventually

BAD = ["true", "bubblewarp", "bubblewrap --x", "docker", "docker run image", "wrapper", "wrapper ./jail", "wrapper 'x"]


@pytest.fixture
def worktree(api, task):
    return Worktree.objects.get(pk=api.post(f"/tasks/{task['id']}/worktrees").json()["id"])


@pytest.fixture
def programs(tmp_path, monkeypatch):
    """Puts a stand-in first on the PATH."""

    def add(name, text):
        write(tmp_path / "bin", {name: text})
        (tmp_path / "bin" / name).chmod(0o755)

    monkeypatch.setenv("PATH", f"{tmp_path / 'bin'}:{os.environ['PATH']}")
    return add


def run_in(worktree, permissions="auto", **fields):
    session = SessionFactory(task=worktree.task, worktree=worktree)
    return RunFactory(task=worktree.task, session=session, permissions=permissions, started_at=timezone.now(), **fields)


def chosen(run):
    return str(policy.for_run(run, Harness.objects.get(pk="opencode")))


def test_the_nearest_choice_counts_and_auto_has_one_by_default(api, worktree, bwrap):
    assert [chosen(run_in(worktree, each)) for each in ("auto", "edits", "read")] == ["bubblewrap", "none", "none"]
    api.patch("/harnesses/opencode", sandbox=" Docker  node:22 ")
    assert chosen(run_in(worktree, "edits")) == "docker node:22"
    api.patch(f"/repositories/{worktree.repository_id}/recipe", sandbox="none")
    assert chosen(run_in(worktree)) == "none"


def test_later_runs_and_checks_follow_an_agent_into_its_sandbox(worktree, bwrap, settings):
    def of_processes():
        processes = (Process(kind=kind, worktree=worktree, task=worktree.task) for kind in ("check", "setup"))
        return [str(policy.for_process(each)) for each in processes]

    assert of_processes() == ["bubblewrap", "bubblewrap"]
    run_in(worktree, sandbox="docker node:22")
    run_in(worktree, "read", sandbox="none")

    assert (chosen(run_in(worktree, "edits")), of_processes()) == ("bubblewrap", ["docker node:22"] * 2)
    settings.ENVIRONMENT["AGENTIC_SANDBOX_BY_DEFAULT"] = "false"
    assert chosen(run_in(worktree)) == "none"


def test_an_agent_changes_no_choice(api, agent_api, worktree, bwrap, tmp_path):
    open_one = api.post("/repositories", path=str(make_repository(tmp_path / "open"))).json()["id"]
    api.patch(f"/repositories/{open_one}/recipe", sandbox="none")

    answers = [
        agent_api.patch("/harnesses/opencode", sandbox="none"),
        agent_api.patch(f"/repositories/{worktree.repository_id}/recipe", sandbox="none"),
        agent_api.patch("/settings", sandbox_by_default="false"),
        agent_api.post("/workflows", source="{name: out, steps: {go: {agent: Go, sandbox: none}}}"),
    ]
    linked = api.post(f"/tasks/{worktree.task_id}/worktrees", repository_id=open_one).json()

    assert [each.status_code for each in answers] == [403] * 4
    assert chosen(run_in(Worktree.objects.get(pk=linked["id"]))) == "bubblewrap"


def test_a_bad_choice_is_refused_wherever_it_is_made(api, repository):
    for text in BAD:
        source = f"name: flow\nsteps:\n  go:\n    command: make\n    sandbox: {json.dumps(text)}\n"
        (problem,) = api.post("/workflow-validations", source=source).json()["problems"]
        assert (problem["line"], problem["cause"][:9]) == (5, "“sandbox”")
        for path in ("/harnesses/pi", f"/repositories/{repository['id']}/recipe"):
            assert api.patch(path, sandbox=text).json()["detail"].startswith("Sandbox: ")
    assert "full paths" in api.patch("/harnesses/pi", state_paths="~/.pi:here").json()["detail"]


def test_the_pages_store_a_choice_and_say_what_a_run_had(owner, worktree):
    owner.post(reverse("recipe", args=[worktree.repository_id]), {"sandbox": "bubblewrap"})
    owner.post(reverse("harness_edit", args=["pi"]), {"name": "pi", "command_line": "pi-acp", "sandbox": "podman a"})
    assert (Recipe.objects.get().sandbox, Harness.objects.get(pk="pi").sandbox) == ("bubblewrap", "podman a")

    def page(sandbox):
        return owner.get(run_in(worktree, sandbox=sandbox).get_absolute_url()).text

    assert "No sandbox" in page("none")
    assert "sandbox" not in page("").lower()
    text = page("docker --env KEY=secret node:22")
    assert ("Sandbox: docker node:22" in text, "KEY=secret" in text) == (True, False)


def test_where_bubblewrap_does_not_start_only_the_default_gives_way(api, worktree, programs):
    programs("bwrap", "#!/bin/sh\necho 'No permissions to create a new namespace' >&2; exit 1")
    assert chosen(run_in(worktree)) == "none"

    api.patch("/harnesses/opencode", sandbox="bubblewrap")

    with pytest.raises(Refused, match=r"nothing was started.*No permissions"):
        Sandbox(Choice(chosen(run_in(worktree))), Places({})).start(["true"], worktree.path, {}, "mark")
    findings = [each for each in examine() if each["name"].startswith("Sandbox")]
    assert [(each["status"], bubblewrap.trouble() in each["detail"]) for each in findings] == [
        ("warning", True),
        ("failed", True),
    ]


@pytest.mark.parametrize("engine", ["docker", "podman"])
def test_a_container_is_asked_for_with_its_mounts_and_is_removed(worktree, programs, tmp_path, engine):
    """The engine is a stand-in that notes its arguments."""
    calls = tmp_path / "calls"
    note = f"import json, sys; print(json.dumps(sys.argv[1:]), file=open({str(calls)!r}, 'a'), flush=True)"
    programs(engine, f"#!{sys.executable} -S\n{note}\nif sys.argv[1] == 'run': input()")
    sandbox = Sandbox(Choice.parse(f"{engine} --memory 4g node:22"), Places({worktree.path: worktree.branch}))
    env = {"PATH": os.environ["PATH"], "KEY": "secret", "COLOUR": "mauve", "SSH_AUTH_SOCK": "somewhere"}

    started = sandbox.start(["/opt/bin/agent", "--acp"], worktree.path, env, f"container-{engine}")
    eventually(lambda: calls.exists() and calls.read_text())
    started.end()

    run, removal = map(json.loads, calls.read_text().splitlines())
    line = shlex.join(run)
    assert run[-5:] == ["--memory", "4g", "node:22", "agent", "--acp"]
    assert removal == ["rm", "--force", run[run.index("--name") + 1]]
    assert f"type=bind,source={worktree.path},target={worktree.path}" in run
    assert f"type=bind,source={worktree.path}/.git,target={worktree.path}/.git,readonly" in run
    assert ("--env COLOUR" in line, "mauve" in line, "--env KEY" in line, "SSH_AUTH" in line) == (
        True,
        False,
        False,
        False,
    )


def test_a_run_s_wrapper_is_not_exported(api, worktree):
    """Later runs and checks would start it."""
    run_in(worktree, sandbox="wrapper jail")

    assert Run.objects.get().sandbox_name == "wrapper jail"
    assert b"jail" not in content_of(api.get("/export?kind=json"))


@pytest.mark.parametrize("kind", ["access", "unsandboxed"])
def test_a_yes_from_another_home_allows_nothing(kind):
    row = {"kind": kind, "state": "approved", "created_at": "then"}

    assert put_to_rest(Gate, row)["state"] == "withdrawn"
