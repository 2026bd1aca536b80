"""What a user has added to an agent works in its sandbox, or the run names it."""

import json

from agents.harnesses.models import Harness
from tests.support import ordinary_turn
from tests.support.projects import Project
from tests.support.repositories import commit, make_repository, write
from tests.support.server import SCRIPTED_AGENT, eventually


def test_linked_skills_imports_and_servers_are_shown_without_their_secrets(db, box):
    home = box.home
    notes = make_repository(home / "tools/notes")
    commit(notes, {"package.json": "{}", ".gitignore": "dist/\nnode_modules/\n.env\nkey.json\n"})
    servers = {
        "notes": {"command": "node", "args": [str(notes / "dist/main.js"), str(home / "diary")]},
        "plain": {"command": "uv", "args": ["--directory", "~/tools/plain", "run", "main.py"]},
        "own": {"command": "python", "args": [str(box.checkout / "app.py")]},
    }
    hooks = {"Stop": [{"hooks": [{"type": "command", "command": "sh ~/scripts/stop.sh"}]}]}
    shown = [
        *("dotfiles/review/SKILL.md", "notes/style.md", "notes/more.md", "scripts/stop.sh", "tools/plain/main.py"),
        *("tools/notes/dist/main.js", "tools/notes/node_modules/sdk/index.js", "tools/plain/pyproject.toml"),
    ]
    hidden = [
        *("dotfiles/other.txt", "notes/private.md", "diary/today.md", ".ssh/id", "scripts/deploy.sh"),
        *("tools/notes/.env", "tools/notes/key.json", "tools/plain/.env", "my projects/café/.env"),
    ]
    write(home, dict.fromkeys([*shown, *hidden], "text"))
    write(box.checkout, {"pyproject.toml": ""})
    write(box.folder, {"CLAUDE.md": "@~/notes/private.md"})
    settings = {
        ".claude.json": json.dumps({"mcpServers": servers}),
        ".claude/settings.json": json.dumps({"hooks": hooks}),
    }
    imports = "See @~/notes/style.md and @~/.ssh/id but not `@~/notes/private.md`"
    write(home, settings | {".claude/CLAUDE.md": imports, "notes/style.md": "@more.md", ".claude/skills/own/a.md": ""})
    (home / ".claude/skills/review").symlink_to("../../dotfiles/review")
    reads = {f'grep -q . ~/"{each}"': each for each in [*shown, ".claude/skills/review/SKILL.md", *hidden]}
    others = ["touch ~/.claude/skills/review/new", "touch ~/tools/notes/dist/new", "git status"]

    working = box.which_work(*reads, *others, harness=Harness(command="claude-agent-acp"))

    assert [reads.get(each, each) for each in working] == [*shown, ".claude/skills/review/SKILL.md", "git status"]


def test_a_run_names_once_what_stays_hidden_and_one_click_allows_it(app):
    server = {"command": "true", "args": ["~/diary"], "env": {"KEY": "${AWS_SECRET_ACCESS_KEY}"}}
    servers = {
        "diary": server,
        "docs": {"url": "https://docs.example.org/mcp"},
        "off": {"url": "http://a.b", "enabled": False},
    }
    write(app.home, {".claude.json": json.dumps({"mcpServers": servers}), "diary/today.md": "Tea"})
    write(app.home, {"agents/claude-agent-acp": '#!/bin/sh\nexec "$PYTHON" -S "$1"\n'})
    (program := app.home / "agents/claude-agent-acp").chmod(0o755)
    scripted = app.get("/harnesses/scripted")
    env = {"PYTHON": scripted["command"], "SCRIPTED_SESSIONS": str(app.home / "scripted-sessions")}
    fields = {"command": str(program), "args": [SCRIPTED_AGENT], "env": env, "state_paths": "~/scripted-sessions"}
    task = Project(app).task(harness_id=app.add_scripted_agent(**fields))

    def turn():
        run = app.ended(app.prompt(task, ["shell", "cat ~/diary/today.md 2>&-"], permissions="auto", mode="build"))
        return app.said(run), [each["text"] for each in app.events(run) if each["type"] == "warning"]

    assert turn()[1] == [
        f"The sandbox hides {app.home}/diary. “MCP diary” needs this.",
        "The sandbox withheld the variable AWS_SECRET_ACCESS_KEY. “MCP diary” needs this.",
        "The sandbox blocked the connection to docs.example.org. “MCP docs” needs this.",
    ]
    of_folder, of_variable = app.get(f"/gates?task_id={task['id']}")
    app.post(f"/gates/{of_folder['id']}/approve", remember=True)
    app.post(f"/gates/{of_variable['id']}/reject")
    assert (turn(), app.get(f"/gates?task_id={task['id']}")) == (("Tea", []), [])


def test_an_ordinary_turn_asks_twice_until_its_repository_is_prepared_and_then_never(app):
    steps = [["run", each] for each in ordinary_turn.COMMANDS]
    plain, prepared = Project(app, ordinary_turn.FILES), Project(app, ordinary_turn.FILES, checks=["node test/menu.js"])
    preparation = app.post(f"/repositories/{prepared.id}/prepare")
    eventually(lambda: app.get(f"/preparations/{preparation['id']}")["ended_at"])

    found = []
    for project in (plain, prepared):
        run = app.prompt(task := project.task(), *steps)
        asked = ordinary_turn.allow_always_until_it_ends(app, task, run)
        found.append(
            (app.run(run)["sandbox"], asked, app.said(run).count("[allow_once]"), "1 file changed" in app.said(run))
        )

    assert found == [("none", ["npm install", "npm test 2>&1 | tail -20"], 20, True), ("bubblewrap", [], 20, True)]
