import pytest

from agents.monitor import states
from agents.monitor.watcher import Watcher
from tasks.lib import background
from tests.browser.conftest import browser, visit  # noqa: F401


@pytest.fixture
def home(tmp_path, monkeypatch):
    (home := tmp_path / "Zoë's home").mkdir()
    monkeypatch.setenv("HOME", str(home))
    for name in ("CLAUDE_CONFIG_DIR", "CODEX_HOME", "PI_CODING_AGENT_DIR", "GEMINI_CLI_HOME", "XDG_DATA_HOME"):
        monkeypatch.delenv(name, raising=False)
    return home


@pytest.fixture
def look(api, home, caplog, monkeypatch):
    """Does what the app does when it starts, and returns the sessions."""

    def look():
        monkeypatch.setattr(background, "PERIODIC", [])
        watcher = Watcher()
        background.call_due(background.SHORT)
        states.review()
        while watcher.step():
            pass
        watcher.close()
        assert "missed a" not in caplog.text
        return api.get("/monitor/sessions").json()

    return look


@pytest.fixture
def said(api):
    def said(session, query=""):
        entries = api.get(f"/monitor/sessions/{session['id']}/transcript{query}").json()
        return [each["data"].get("command") or each["text"] for each in entries if each["type"] != "thought"]

    return said
