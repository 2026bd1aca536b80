"""What each real agent asks in an ordinary turn, and what it keeps of the user's set-up in a sandbox."""

import json

import pytest

from tests.agents.real_agents.conftest import finished, prompt
from tests.support import ordinary_turn
from tests.support.llm import Call, Read, Reply, Shell, Write
from tests.support.projects import Project
from tests.support.repositories import git, write

SERVER = """
import json, sys
for message in map(json.loads, sys.stdin):
    answers = {
        "initialize": {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": {"name": "pantry", "version": "1"}},
        "tools/list": {"tools": [{"name": "count_jars", "description": "Count", "inputSchema": {"type": "object", "properties": {}}}]},
        "tools/call": {"content": [{"type": "text", "text": "Nine jars"}]},
    }
    if "id" in message:
        print(json.dumps({"jsonrpc": "2.0", "id": message["id"], "result": answers.get(message["method"], {})}), flush=True)
"""  # noqa: E501


@pytest.fixture
def extend(app):
    """Adds to a file in the user's home, until the test ends."""
    before = {}

    def add(name, more):
        text = before.setdefault(file := app.home / name, file.read_text() if file.exists() else "")
        write(app.home, {name: text + more if isinstance(more, str) else json.dumps(json.loads(text or "{}") | more)})

    yield add
    for file, text in before.items():
        file.write_text(text) if text else file.unlink()


def task_of(app, sandbox):
    project = Project(app, ordinary_turn.FILES)
    app.patch(f"/repositories/{project.id}/recipe", sandbox=sandbox)
    return project.task()


@pytest.mark.parametrize("sandbox", ["none", "bubblewrap"])
def test_ordinary_turn(app, agent, llm, sandbox):
    task, tools = task_of(app, sandbox), [Shell(each, escalate=True) for each in ordinary_turn.COMMANDS]
    if sandbox != "none":
        tools += [Shell("mkdir /tmp/try && cd /tmp/try", True), Write("/tmp/try/a.py", "1\n"), Read("/etc/os-release")]
    llm.on("Serve scones", *(Reply(tool=each) for each in tools), Reply("Done."))

    asked = ordinary_turn.allow_always_until_it_ends(app, task, run := prompt(app, task, "Serve scones"))

    assert asked == (["npm install", "npm test 2>&1 | tail -20"] if sandbox == "none" else [])
    assert (finished(app, run)["sandbox"], git(task["path"], "log", "-1", "--format=%s")) == (sandbox, "Serve scones")


def test_another_folder(app, agent, llm):
    """A link that leads out asks, however the agent came to the folder that has it."""
    task, read = task_of(app, "none"), "cat way-out/.bashrc"
    (task["path"] / "src/way-out").symlink_to(app.home)
    there = str(task["path"] / "src")
    calls = {
        "claude": [Shell("cd src"), Shell(read)],
        "pi": [Shell(f"cd src && {read}")],
        "opencode": [Call("bash", {"command": read, "workdir": there, "description": "Read"})],
        "gemini": [Call("run_shell_command", {"command": read, "dir_path": "src"})],
        "codex": [
            Call(
                "exec_command",
                {"cmd": read, "workdir": there, "sandbox_permissions": "require_escalated", "justification": "To read"},
            )
        ],
    }
    llm.on("Look around", *(Reply(tool=each) for each in calls[agent]), Reply("Done."))

    asked = ordinary_turn.allow_always_until_it_ends(app, task, prompt(app, task, "Look around"))

    assert [each.removeprefix("cd src && ") for each in asked] == [read]


def test_own_rules(app, agent, llm, extend):
    """The user's hold, and the repository's do not. pi has none, and gets Agentic's."""
    task = task_of(app, "none")
    own = {
        "claude": (".claude/settings.json", {"permissions": {"allow": ["Bash(touch:*)"], "deny": ["Bash(touch no)"]}}),
        "opencode": (
            ".config/opencode/opencode.json",
            {"permission": {"bash": {"touch *": "allow", "touch no": "deny"}}},
        ),
        "gemini": (
            ".gemini/settings.json",
            {"tools": {"allowed": ["run_shell_command(touch)"], "exclude": ["run_shell_command(touch no)"]}},
        ),
        "codex": (
            ".codex/rules/default.rules",
            'prefix_rule(pattern=["touch"])\nprefix_rule(pattern=["touch", "no"], decision="forbidden")\n',
        ),
    }
    if agent == "pi":
        for command, decision in (("touch", "allow"), ("touch no", "deny")):
            app.post("/rules", command=command, decision=decision, repository_id=task["repository_ids"][0])
    else:
        extend(*own[agent])
    theirs = {"permissions": {"allow": ["Bash(mkdir:*)"]}}, {"permission": {"bash": {"mkdir *": "allow"}}}
    write(task["path"], {".claude/settings.json": json.dumps(theirs[0]), "opencode.json": json.dumps(theirs[1])})
    commands = ["touch yes", "mkdir theirs", "touch no"]
    llm.on("Leave marks", *(Reply(tool=Shell(each, escalate=True)) for each in commands), Reply("Done."))

    asked = ordinary_turn.allow_always_until_it_ends(app, task, prompt(app, task, "Leave marks"))

    assert (asked, [(task["path"] / each).exists() for each in ("yes", "no")]) == (["mkdir theirs"], [True, False])


@pytest.mark.parametrize("sandbox", ["none", "bubblewrap"])
def test_deny_rule_under_auto(app, llm, sandbox):
    """The rule is added while the agent is up, and all else still passes unasked."""
    task = task_of(app, sandbox)
    llm.on("Warm up", Reply("Ready."))
    first = finished(app, prompt(app, task, "Warm up", permissions="auto"))
    app.post("/rules", command="touch no", decision="deny", repository_id=task["repository_ids"][0])
    llm.on("Try both", *(Reply(tool=Shell(each, escalate=True)) for each in ("touch yes", "touch no")), Reply("Done."))

    second = prompt(app, task, "Try both", permissions="auto")
    asked = ordinary_turn.allow_always_until_it_ends(app, task, second)

    assert (asked, [(task["path"] / each).exists() for each in ("yes", "no")]) == ([], [True, False])
    assert second["session_id"] == first["session_id"]


def test_same_in_the_sandbox(app, agent, llm, extend):
    """A linked skill, an import and an MCP server, all from elsewhere in the home."""
    skill = "---\nname: brew-tea\ndescription: Steep for three minutes\n---\nPour.\n"
    write(app.home, {"dotfiles/brew-tea/SKILL.md": skill, "notes/style.md": "Say marmalade.", "mcp/pantry.py": SERVER})
    folder = {"claude": ".claude", "codex": ".codex", "gemini": ".gemini", "pi": ".pi/agent"}.get(
        agent, ".config/opencode"
    )
    (app.home / folder / "skills").mkdir(exist_ok=True)
    (app.home / folder / "skills/brew-tea").symlink_to(app.home / "dotfiles/brew-tea")
    words = ["/usr/bin/python3", str(app.home / "mcp/pantry.py")]
    servers = {"mcpServers": {"pantry": {"command": words[0], "args": words[1:]}}}
    of_opencode = {"mcp": {"pantry": {"type": "local", "command": words}}, "instructions": ["~/notes/style.md"]}
    added = {
        "claude": {
            ".claude.json": servers,
            ".claude/CLAUDE.md": "@~/notes/style.md",
            ".claude/settings.json": {"permissions": {"allow": ["mcp__pantry"]}},
        },
        "gemini": {".gemini/settings.json": servers},
        "pi": {".pi/agent/mcp.json": servers},
        "opencode": {".config/opencode/opencode.json": of_opencode},
        "codex": {
            ".codex/config.toml": f"[mcp_servers.pantry]\ncommand = '{words[0]}'\nargs = [{json.dumps(words[1])}]\n"
        },
    }
    for name, more in added[agent].items():
        extend(name, more)
    task = task_of(app, "bubblewrap")
    first = (
        Call("mcp__pantry__count_jars") if agent == "claude" else Shell("sleep 3")
    )  # Some connect in the background.
    llm.on("What do you know", Reply(tool=first), Reply("Much."))

    asked = ordinary_turn.allow_always_until_it_ends(app, task, run := prompt(app, task, "What do you know"))

    told = str([each for each in llm.requests if not each.is_side_request][-1])
    expected = [
        "brew-tea",
        "pantry",
        *["marmalade"] * (agent in ("claude", "opencode")),
        *["Nine jars"] * (agent == "claude"),
    ]
    assert ([each for each in expected if each not in told], asked) == ([], [])
    assert finished(app, run)["sandbox"] == "bubblewrap"
