"""What a run or a command needs to reach the app: its own token, and the `agentic` command."""

import os
import shlex
import sys
import tempfile
from pathlib import Path
from typing import Any

from django.conf import settings

from agents.acp.own_commands import MCP_NAME
from agents.hosts.line import home_url
from agents.models import Harness, Process, Run
from agents.processes.environment import harness_environment, worktree_environment
from agents.toolchains.environment import in_worktree, with_own_programs
from agents.toolchains.programs import usual_path
from tasks.provenance import Actor, sign_job_token

# Written by the server. It outlasts a restart of the web process, as a run does.
API_URL_FILE = "api-url"


def api_url() -> str:
    if settings.IS_AWAY:
        return home_url()
    url_file = settings.DATA_DIR / API_URL_FILE
    return url_file.read_text() if url_file.exists() else "http://127.0.0.1:8600"


def run_environment(run: Run, harness: Harness, is_sandboxed: bool) -> dict[str, str]:
    """All of an agent's variables. Only one that may write gets the programs in its folder."""
    env = harness_environment(harness)
    env = as_an_agent(env | worktree_environment(run.session.worktree), run)
    env |= {"AGENTIC_TASK_ID": str(run.task_id or ""), "AGENTIC_RUN_ID": str(run.pk)}
    if not run.writes:
        return env
    if run.session.worktree:
        return in_worktree(env, keeps_runners_caches=not is_sandboxed)
    return with_own_programs(env, run.session.folder)


def as_an_agent(env: dict[str, str], job: Run | Process) -> dict[str, str]:
    """With these, `agentic` has an agent's rights, for as long as the job runs."""
    return env | {
        "AGENTIC_API_URL": api_url(),
        "AGENTIC_ACTOR": Actor.AGENT,
        "AGENTIC_TOKEN": sign_job_token(job.pk, job.attempt, "run" if isinstance(job, Run) else "process"),
        "PATH": f"{command_folder()}{os.pathsep}{env['PATH']}",
    }


def own_mcp_server(env: dict[str, str]) -> dict[str, Any]:
    """For `session/new`. Some agents give a server none of their own environment."""
    variables = [{"name": name, "value": value} for name, value in env.items() if name.startswith("AGENTIC_")]
    return {
        "name": MCP_NAME,
        "command": sys.executable,
        "args": ["-I", "-m", "agentic_site.cli", "mcp"],
        "env": variables,
    }


def own_environment(is_agent: bool = False) -> dict[str, str]:
    """For a terminal, a batch run or a schedule. Its `agentic` finds the token in the data folder."""
    env = {"AGENTIC_DATA_DIR": str(settings.DATA_DIR), "AGENTIC_AUTOSTART": "0"}
    env |= {"AGENTIC_ACTOR": Actor.AGENT.value} if is_agent else {}
    return env | {"PATH": f"{command_folder()}{os.pathsep}{usual_path()}"}


def command_folder() -> Path:
    """A folder with `agentic` alone. The virtualenv's own would also shadow the project's Python."""
    folder = settings.DATA_DIR / "bin"
    folder.mkdir(exist_ok=True)
    with tempfile.NamedTemporaryFile("w", dir=folder, delete=False) as script:
        script.write(f'#!/bin/sh\nexec {shlex.quote(sys.executable)} -I -m agentic_site.cli "$@"\n')
    os.chmod(script.name, 0o700)
    os.replace(script.name, folder / "agentic")
    return folder
