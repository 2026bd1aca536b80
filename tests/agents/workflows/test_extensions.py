import zipfile
from pathlib import Path

import pytest

from agents.workflows.extensions import host_client
from tests.support.repositories import commit
from tests.support.workflows import Flows

GREETER = """\
from pathlib import Path

def register(agentic):
    @agentic.tool(outcomes=["greeted", "shy"])
    def greet(step, word, mood="fine"):
        if not step.state:
            step.state["asked"] = True
            step.wait(0.5)
        if mood == "odd":
            step.park("Ask a person")
        if mood == "broken":
            raise KeyError(word)
        Path(step.worktree, "greeting").write_text(word)
        return "greeted" if mood == "fine" else mood, f"{word}, {step.task['title']}"

    agentic.workflow(name="greeting", steps={"hi": {"tool": "greet", "with": {"word": "Salut {task_id}"}}})
"""


def package(folder, version, body):
    """A wheel, with an entry point."""
    info = f"my_tools-{version}.dist-info"
    with zipfile.ZipFile(path := folder / f"my_tools-{version}-py3-none-any.whl", "w") as wheel:
        wheel.writestr("my_tools.py", body)
        wheel.writestr(f"{info}/METADATA", f"Metadata-Version: 2.1\nName: my-tools\nVersion: {version}\n")
        wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        wheel.writestr(f"{info}/entry_points.txt", "[agentic.extensions]\nmine = my_tools:register\n")
        wheel.writestr(f"{info}/RECORD", "")
    return path


@pytest.fixture
def folder(settings, tmp_path):
    settings.DATA_DIR = tmp_path
    (tmp_path / "extensions").mkdir()
    return tmp_path / "extensions"


def test_nothing_in_a_repository_loads_until_it_is_added_and_then_only_there(flows, server):
    commit(flows.checkout, {".agentic/extensions/greeter.py": GREETER})
    file, other = flows.checkout / ".agentic/extensions/greeter.py", Flows(server)
    task = flows.new()
    assert "no workflow" in flows.refusal("workflow", task, name="greeting")

    added = server.json("ext", "add", file, "--local", cwd=flows.checkout)
    file.write_text(GREETER.replace("Salut", "Hallo"))
    flows.start("workflow", task, name="greeting")

    assert (added["tools"], added["workflows"], added["repository_id"]) == (["greet"], ["greeting"], flows.id)
    assert flows.rest(task, "done")["visits"][0]["output"] == f"Salut {task['id']}, Fix the menu"
    assert (flows.folder(task) / "greeting").read_text() == f"Salut {task['id']}"
    assert "no workflow" in other.refusal("workflow", other.new(), name="greeting")
    server.json("ext", "update", "greeter", "--local", cwd=flows.checkout)
    assert "Hallo" in server.json("workflow", "show", "greeting", cwd=flows.checkout)["source"]

    file.write_text("def register(:")
    assert "greeter.py, line 1: SyntaxError" in server.cli("ext", "update", "greeter", "--repository", flows.id).stderr
    assert "Hallo" in Path(server.json("ext", "remove", "greeter", "--repository", flows.id)["kept"]).read_text()
    assert "greeter" not in [each["name"] for each in server.json("ext", "list")]


@pytest.mark.slow
def test_a_tool_that_fails_or_asks_parks_its_task(flows, server, tmp_path):
    (file := tmp_path / "moody.py").write_text(GREETER)
    server.json("ext", "add", file, "--repository", flows.id)
    causes = {"odd": "Ask a person", "broken": "moody.py, line 12: KeyError: 'Hi'", "angry": "none of: greeted, shy"}

    for mood, cause in causes.items():
        source = f"name: moody\nsteps:\n  hi: {{tool: greet, with: {{word: Hi, mood: {mood}}}}}"
        server.post("/workflows", source=source, repository_id=flows.id)
        task = flows.new(workflow="moody")
        assert cause in flows.rest(task, "parked")["reason"]

    server.json("ext", "remove", "moody", "--repository", flows.id)
    flows.act(task, "resume")
    assert "No extension has the tool “greet”" in flows.rest(task, "parked")["reason"]
    assert "no tool “greet”" in flows.refusal("workflow", flows.new(), name="moody")


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("import no_such_module", "bad.py, line 1: ModuleNotFoundError"),
        ("import sys\nsys.exit(3)", "bad.py, line 2: SystemExit: 3"),
        ("import os\nos._exit(0)", "without an answer"),
        ("while True: print('x' * 1000)", "did not load within"),
        ("", "no attribute 'register'"),
        ("def register(agentic):\n    agentic.tool('land')(print)", "“land” is not used"),
        (
            "def register(agentic):\n    agentic.workflow(name='x', steps={'a': {'tool': 'lnad'}})",
            "bad.py:2: There is no tool “lnad”",
        ),
        ("def register(agentic):\n    agentic.workflow(name=object())", "not JSON serializable"),
    ],
    ids=range(8),
)
def test_a_broken_extension_is_reported_and_breaks_nothing_else(api, owner, folder, monkeypatch, body, cause):
    (folder / "greeter.py").write_text(GREETER)
    api.get("/extensions")
    monkeypatch.setattr(host_client, "LOAD_SECONDS", 2 if "while" in body else 60)
    (folder / "bad.py").write_text(body.replace("(print)", "(lambda step: 0)"))

    found = {each["name"]: each["problems"] for each in api.get("/extensions").json()}

    assert (found["greeter"], [cause in each for each in found["bad"]]) == ([], [True]), found
    assert api.ids("/workflows", "name") == [
        "feature-dev",
        "greeting",
        "quick-fix",
        "review-only",
        "review-pr",
        "triage-feedback",
    ]
    assert {each["name"]: each["extension"] for each in api.get("/tools").json()}["land"] is None
    assert owner.get("/extensions").status_code == 200


def test_a_new_extension_works_and_is_read_again_as_it_is_saved(api, folder):
    made = api.post("/extension-templates", name="my-check").json()
    assert (made["tools"], made["workflows"], made["problems"]) == (["my-check"], ["my-check"], [])

    Path(made["path"]).write_text(GREETER)
    assert "greeting" in api.ids("/workflows", "name")
    assert "already" in api.post("/extension-templates", name="my-check").json()["detail"]
    assert "cannot be a name" in api.post("/extension-templates", name="../out").json()["detail"]
    Path(made["path"]).unlink()
    assert api.get("/extensions").json() == []


def test_a_package_s_entry_point_is_found_once_added_or_installed(api, folder, tmp_path, monkeypatch):
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", str(tmp_path))
    wheel = package(tmp_path, "1.0", GREETER)
    assert "no Python file" in api.post("/extensions", origin="my-tools").json()["detail"]

    assert api.post("/extensions", origin="pip:my-tools").json()["workflows"] == ["greeting"]
    package(tmp_path, "2.0", GREETER.replace('"greeting", steps', '"newer", steps'))
    assert api.post("/extensions/my-tools/update").json()["workflows"] == ["newer"]
    api.delete("/extensions/my-tools")

    zipfile.ZipFile(wheel).extractall(site := tmp_path / "site")
    monkeypatch.syspath_prepend(site)
    (found,) = api.get("/extensions").json()
    assert (found["name"], found["kind"], found["tools"], found["problems"]) == ("mine", "installed", ["greet"], [])
    monkeypatch.undo()
    assert api.get("/extensions").json() == []
