"""What a run or a command needs to reach the app: its own token, and the `agentic` command."""

import os
import sys

from agents.acp.own_commands import MCP_NAME
from agents.harnesses.environment import harness_environment
from agents.harnesses.models import Harness
from agents.job_queue.models import Job
from agents.job_queue.this_host import this_host
from agents.processes.environment import command_folder
from agents.runs.models import Run
from agents.toolchains.environment import in_worktree, with_own_programs
from agents.worktrees.environment import worktree_environment
from tasks.lib.provenance import Actor, sign_job_token


def run_environment(run: Run, harness: Harness, is_sandboxed: bool) -> dict[str, str]:
    """Return an agent's variables, apart from its token. Only one that may write gets its folder's programs."""
    env = harness_environment(harness)
    env = _reaching_the_app(env | worktree_environment(run.session.worktree))
    # The process may serve many runs, so the API works out which one is meant.
    env |= {"AGENTIC_TASK_ID": str(run.task_id or ""), "AGENTIC_RUN_ID": Run.CURRENT}
    if not run.writes:
        return env
    if run.session.worktree:
        return in_worktree(env, keeps_runners_caches=not is_sandboxed)
    return with_own_programs(env, run.session.folder)


def as_an_agent(env: dict[str, str], job: Job) -> dict[str, str]:
    """Add the variables with which `agentic` has an agent's rights, for as long as the job runs."""
    return _reaching_the_app(env) | {"AGENTIC_TOKEN": token_of(job)}


def token_of(job: Job) -> str:
    return sign_job_token(job.pk, job.attempt, str(job._meta.model_name))


def _reaching_the_app(env: dict[str, str]) -> dict[str, str]:
    path = f"{command_folder()}{os.pathsep}{env['PATH']}"
    return env | {"AGENTIC_API_URL": this_host.api_url(), "AGENTIC_ACTOR": Actor.AGENT, "PATH": path}


def own_mcp_server(env: dict[str, str]) -> dict[str, object]:
    """Describe our MCP server for `session/new`. Some agents give a server none of their own environment."""
    variables = [{"name": name, "value": value} for name, value in env.items() if name.startswith("AGENTIC_")]
    return {
        "name": MCP_NAME,
        "command": sys.executable,
        "args": ["-I", "-m", "agentic_site.cli", "mcp"],
        "env": variables,
    }
