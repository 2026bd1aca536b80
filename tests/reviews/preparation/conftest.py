from contextlib import contextmanager

import pytest

from tests.conftest import kept_for_the_folder
from tests.support import real_agents
from tests.support.llm import ScriptedLLM
from tests.support.programs import require_bubblewrap
from tests.support.registry import Registry
from tests.support.server import Server
from tests.support.toolchains import as_a_new_user
from tests.support.workflows import Flows


@pytest.fixture(scope="module")
def app(request, tmp_path_factory):
    """The real server with the default settings, so with the sandbox. It has a `registry` and an `llm`."""
    require_bubblewrap()

    @contextmanager
    def start():
        with Registry() as registry, ScriptedLLM() as llm, Server(tmp_path_factory.mktemp("app")) as server:
            server.registry, server.llm = registry, llm
            server.env |= real_agents.configure("opencode", server.home, llm.url)
            del server.env["npm_config_offline"]
            as_a_new_user(server, registry).start()
            server.add_scripted_agent(id="scripted", is_default=True, state_paths="~/scripted-sessions")
            yield server
        assert "Traceback" not in server.log.read_text()

    return kept_for_the_folder(request, start())


@pytest.fixture
def flows(server):
    return Flows(server)
