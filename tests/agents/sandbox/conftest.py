import tempfile
from contextlib import contextmanager
from http.server import ThreadingHTTPServer
from pathlib import Path

import pytest

from agents.sandbox import machine
from tests.agents.sandbox.box import AWS_KEY, Box
from tests.conftest import kept_for_the_folder
from tests.support.listeners import Echo, serving
from tests.support.outside import Outside
from tests.support.programs import require_bubblewrap
from tests.support.server import Server


@pytest.fixture
def bwrap():
    require_bubblewrap()


@pytest.fixture
def box(bwrap, tmp_path, settings, monkeypatch):
    box = Box(tmp_path / "Zoë's home")
    settings.DATA_DIR = box.data
    monkeypatch.setenv("HOME", str(box.home))
    monkeypatch.delenv("GIT_CONFIG_GLOBAL")
    return box


@pytest.fixture
def in_plain_sight(monkeypatch):
    """A folder that the sandbox has no reason to hide."""
    monkeypatch.setattr(machine, "SHARED", [each for each in machine.SHARED if each != "/var/tmp"])
    with tempfile.TemporaryDirectory(dir="/var/tmp") as folder:
        yield Path(folder)


@pytest.fixture(scope="module")
def app(request, tmp_path_factory):
    """The real server with the default settings, and a secret in its environment."""
    require_bubblewrap()

    @contextmanager
    def start():
        with Outside() as outside, Server(tmp_path_factory.mktemp("app"), outside.env).with_defaults() as server:
            server.env["AWS_SECRET_ACCESS_KEY"] = AWS_KEY
            server.start().add_scripted_agent(id="scripted", is_default=True, state_paths="~/scripted-sessions")
            yield server
        assert "Traceback" not in server.log.read_text()

    return kept_for_the_folder(request, start())


@pytest.fixture
def site():
    with serving(ThreadingHTTPServer(("127.0.0.1", 0), Echo)) as server:
        yield server
