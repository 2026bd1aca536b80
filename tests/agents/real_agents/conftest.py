"""`AGENTIC_TEST_AGENTS` names the real agents to test. `make test-agents` names all five."""

import os
from pathlib import Path

import pytest

from tests.support import real_agents
from tests.support.llm import ScriptedLLM
from tests.support.outside import Outside
from tests.support.programs import require_program
from tests.support.server import Server

NAMED = os.environ.get("AGENTIC_TEST_AGENTS", "").split()
AGENTS = NAMED or ["opencode", "gemini"]
# Each start of an agent takes seconds, so unless agents are named, only these run.
ALWAYS = {
    "test_edit",
    "test_permission",
    "test_cancel[opencode]",
    "test_kill_and_resume[opencode]",
    "test_provider_error[opencode-400-The model is on fire]",
    "test_sandbox[opencode]",
}


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for each in [each for each in items if each.path.parent == Path(__file__).parent]:
        if (only := each.get_closest_marker("only")) and each.callspec.params["agent"] not in only.args:
            items.remove(each)
        elif not NAMED and not {each.originalname, each.name} & ALWAYS:
            each.add_marker("slow")


@pytest.fixture(scope="module")
def llm():
    with ScriptedLLM() as llm:
        yield llm


@pytest.fixture(scope="module", params=AGENTS)
def agent(request):
    require_program(real_agents.PROGRAMS[request.param])
    return request.param


@pytest.fixture(scope="module")
def app(agent, llm, tmp_path_factory):
    with Outside() as outside, Server(tmp_path_factory.mktemp(agent), {"AGENTIC_DEFAULT_HARNESS": agent}) as server:
        server.outside = outside
        server.env["AGENTIC_GITHUB_API_URL"] = outside.github.url
        server.env |= real_agents.configure(agent, server.home, llm.url)
        yield server.start()


@pytest.fixture
def task(app):
    task = app.new_task()
    return task | {"folder": Path(app.post(f"/tasks/{task['id']}/worktrees")["path"])}


def prompt(app, task, text, **fields):
    return app.post(f"/tasks/{task['id']}/runs", prompt=text, **fields)


def finished(app, run):
    run = app.ended(run, 180)
    assert (run["status"], run["error"]) == ("succeeded", "")
    return run
