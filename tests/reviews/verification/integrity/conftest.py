import os
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.conftest import kept_for_the_folder
from tests.support.programs import require_bubblewrap
from tests.support.server import Server


@pytest.fixture(scope="module")
def app(request, tmp_path_factory):
    """The real server with the default settings, so with the sandbox. Its user's Python has pytest."""
    require_bubblewrap()

    @contextmanager
    def start():
        with Server(tmp_path_factory.mktemp("app")) as server:
            server.with_defaults()
            server.env["PATH"] = os.pathsep.join([str(Path(sys.executable).parent), server.env["PATH"]])
            server.env["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
            server.start().add_scripted_agent(id="scripted", is_default=True, state_paths="~/scripted-sessions")
            yield server
        assert "Traceback" not in server.log.read_text()

    return kept_for_the_folder(request, start())
