import pytest
from django.core.cache import cache

from agents.monitor import periodic, states
from agents.monitor.log_changes import LogChanges
from tests.browser.conftest import browser, visit  # noqa: F401


@pytest.fixture
def home(tmp_path, monkeypatch):
    (home := tmp_path / "Zoë's home").mkdir()
    monkeypatch.setenv("HOME", str(home))
    for name in ("CLAUDE_CONFIG_DIR", "CODEX_HOME", "PI_CODING_AGENT_DIR", "GEMINI_CLI_HOME", "XDG_DATA_HOME"):
        monkeypatch.delenv(name, raising=False)
    return home


@pytest.fixture
def look(api, home, monkeypatch):
    """Does what the app does when it starts, and returns the sessions."""

    def look():
        monkeypatch.setattr(periodic, "changes", changes := LogChanges())
        cache.delete("monitored-runs")
        changes.read_settings()
        states.review()
        periodic.follow_runs()
        while periodic.follow_logs():
            pass
        changes.close()
        return api.get("/monitor/sessions").json()

    return look


@pytest.fixture
def said(api):
    def said(session, query=""):
        entries = api.get(f"/monitor/sessions/{session['id']}/transcript{query}").json()
        return [each["data"].get("command") or each["text"] for each in entries if each["type"] != "thought"]

    return said
