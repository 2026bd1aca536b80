import json

import pytest
from django.urls import reverse

from agents.harnesses.models import Harness


@pytest.fixture
def installed(tmp_path, monkeypatch):
    """Leaves only the programs that the test installs on the PATH."""
    monkeypatch.setenv("PATH", str(tmp_path))
    return lambda name: (tmp_path / name).touch(0o755)


def default_id(api):
    return next((each["id"] for each in api.get("/harnesses").json() if each["is_default"]), None)


def test_six_agents_are_preconfigured_and_say_how_to_get_them(api, installed):
    installed("pi-acp")

    harnesses = {each["id"]: each for each in api.get("/harnesses").json()}

    assert list(harnesses) == ["opencode2", "opencode", "pi", "claude", "codex", "gemini"]
    assert [name for name, each in harnesses.items() if each["available"]] == ["pi"]
    assert "npm install -g @google/gemini-cli" in harnesses["gemini"]["detail"]


def test_the_default_is_the_marked_one_else_the_configured_one_else_the_first_installed(api, installed, settings):
    assert default_id(api) is None
    installed("opencode")
    assert default_id(api) == "opencode"
    installed("opencode2")
    assert default_id(api) == "opencode2"
    settings.ENVIRONMENT["AGENTIC_DEFAULT_HARNESS"] = "Claude"
    assert default_id(api) == "claude"

    api.patch("/harnesses/pi", is_default=True)
    api.post("/harnesses", id="mine", name="Mine", command="mine", args=["--acp"], env={"A": "b"}, is_default=True)
    assert [each.pk for each in Harness.objects.filter(is_default=True)] == ["mine"] == [default_id(api)]


def test_a_missing_program_starts_no_run_and_makes_no_worktree(api, task, installed):
    assert "No coding agent is installed" in api.post(f"/tasks/{task['id']}/runs", prompt="Go").json()["detail"]
    response = api.post(f"/tasks/{task['id']}/runs", prompt="Go", harness_id="opencode")

    assert "install it with: npm install -g opencode-ai" in response.json()["detail"]
    detail = api.get(f"/tasks/{task['id']}").json()
    assert (detail["runs"], detail["worktrees"], detail["status"]) == ([], [], "open")


@pytest.mark.parametrize(
    ("body", "cause"),
    [({"id": "pi"}, "already exists"), ({"id": "a b"}, "Id:"), ({"id": "a", "env": {"A=B": ""}}, "Env:")],
)
def test_a_bad_harness_is_refused(api, body, cause):
    assert cause in api.post("/harnesses", command="x", **body).json()["detail"]
    assert Harness.objects.get(pk="pi").command == "pi-acp"


def test_the_policy_is_edits_unless_the_harness_or_the_settings_say_otherwise(api, settings):
    assert api.get("/harnesses/pi").json()["permissions"] == "edits"
    settings.ENVIRONMENT["AGENTIC_AUTO_APPROVE_PERMISSIONS"] = "true"
    assert api.get("/harnesses/pi").json()["permissions"] == "auto"
    assert api.patch("/harnesses/pi", permissions="ask").json()["permissions"] == "ask"


def test_a_known_agent_is_recognised_however_it_is_started(api):
    def harness(command, *args):
        return Harness(command=command, args=list(args))

    assert harness("/opt/bin/opencode", "acp").profile.program == "opencode"
    assert harness("npx", "-y", "@google/gemini-cli@0.72.0", "--acp").profile.program == "gemini"
    assert "cannot make this agent ask" in harness("other", "--model", "gemini").profile.caveat


def test_opencode_keeps_the_user_s_inline_config_and_gets_a_password():
    env = Harness(command="opencode").profile.launch(False, {"OPENCODE_CONFIG_CONTENT": '{"model": "m"}'}, "/").env

    assert json.loads(env["OPENCODE_CONFIG_CONTENT"])["model"] == "m"
    assert len(env["OPENCODE_SERVER_PASSWORD"]) > 20


def test_agents_whose_names_have_no_latin_letter_each_get_an_id(owner, api):
    for name in ("助手", "校正係", "助手"):
        page = owner.post(reverse("harness_create"), {"name": name, "command_line": "agent"}, follow=True).text

    assert "There is an agent named “助手” already" in page
    names = {each["id"]: each["name"] for each in api.get("/harnesses").json()}
    assert (names["custom"], names["custom-2"]) == ("助手", "校正係")
