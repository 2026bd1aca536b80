"""The rules in a user's own settings for each agent."""

import json

import pytest

from agents.acp.tool_calls import command_in, folder_in
from agents.harnesses.models import Harness
from agents.rules.agent_settings import rules_of
from tests.support.repositories import write

CLAUDE = {
    "allow": ["Bash(make test:*)", "Bash(npm run *)", "Bash(just)", "WebFetch(domain:docs.example.org)", "mcp__jira"],
    "ask": ["Bash(npm run deploy:*)"],
    "deny": ["Bash(make test nuke)", "Read(.env)", "mcp__jira__delete"],
}
OPENCODE = """{ // The last that matches counts.
  "permission": {"bash": {"*": "ask", "npm *": "deny", "npm run *": "allow", "npm run deploy*": "ask",
                          "make test *": "allow", "make test nuke": "deny",}}}"""
GEMINI = """
[[rule]]
toolName = "run_shell_command"
commandPrefix = ["make test", "npm run"]
decision = "allow"
priority = 1
[[rule]]
toolName = "run_shell_command"
commandPrefix = "npm run deploy"
decision = "ask_user"
priority = 2
[[rule]]
toolName = "run_shell_command"
commandRegex = "make .*nuke"
decision = "deny"
priority = 2
[[rule]]
toolName = "run_shell_command"
commandPrefix = "cargo"
decision = "allow"
priority = 3
modes = ["yolo"]
"""
CODEX = """
prefix_rule(pattern=["make", ["test", "lint"]])
prefix_rule(pattern=["npm", "run"], decision="allow")
prefix_rule(pattern=["npm", "run", "deploy"], decision="prompt", justification="It ships")
prefix_rule(pattern=["make", "test", "nuke"], decision="forbidden")
"""
SETTINGS = {
    "claude-agent-acp": {".claude/settings.json": "\N{BYTE ORDER MARK}" + json.dumps({"permissions": CLAUDE})},
    "opencode": {".config/opencode/opencode.jsonc": OPENCODE},
    "gemini": {".gemini/policies/mine.toml": GEMINI},
    "codex-acp": {".codex/rules/default.rules": CODEX},
}


def own_rules(place, program="claude-agent-acp", **permissions):
    if permissions:
        write(place.home, {".claude/settings.json": json.dumps({"permissions": permissions})})
    return rules_of(Harness(command=program), place.env, str(place.path))


@pytest.mark.parametrize("program", SETTINGS)
def test_each_agent_s_rules_hold_in_its_own_order(place, program):
    write(place.home, SETTINGS[program])
    expected = {
        "make test -j2": "allow",
        "npm run lint && ls": "allow",
        "make test; cargo run": "nothing",
        "npm run deploy": "ask",
        "make test nuke": "refuse",
    }

    assert {each: place.says(each, own=own_rules(place, program)) for each in expected} == expected


def test_claude_s_rules_for_files_pages_and_tools_hold(place):
    write(place.path, {"src/.env": ""})
    own = own_rules(place, **CLAUDE)

    def says(**fields):
        return place.says(own=own, fields=fields)

    pages = ["https://docs.example.org/a", "https://example.org/", "https://example.org\\@docs.example.org/"]
    assert [says(kind="fetch", url=each) for each in pages] == ["allow", "nothing", "nothing"]
    assert [says(kind="other", tool=each) for each in ("jira/get", "jira/delete", "ci/get")] == [
        "allow",
        "refuse",
        "nothing",
    ]
    assert {place.says(each, own=own) for each in ("cat src/.env", "cd src && head .en*")} == {"refuse"}
    assert place.passing(["just", "just deploy"], own=own) == ["just"]


def test_a_rule_for_everything_is_not_a_policy(place):
    own = own_rules(place, allow=["Bash", "Bash(*)", "Edit"])

    assert place.says("make", own=own) == place.says(own=own, fields={"kind": "edit", "paths": ["/a"]}) == "nothing"
    assert place.says("make", own=own_rules(place, ask=["Bash"]), is_confined=True) == "allow"


def test_no_rule_lets_an_agent_edit_the_rules(place):
    own = own_rules(place, allow=["Edit(~/**)"])
    names = ["notes.md", ".claude/settings.json", ".config/opencode/config.json", ".codex/rules/default.rules"]

    found = [place.says(own=own, fields={"kind": "edit", "paths": [str(place.home / each)]}) for each in names]

    assert found == ["allow", "nothing", "nothing", "nothing"]


def test_settings_that_are_in_the_agent_s_folder_allow_nothing(place):
    write(place.path, {".claude/settings.json": json.dumps({"permissions": CLAUDE})})
    assert own_rules(place) == []

    (place.home / ".claude").symlink_to(place.path / ".claude")
    assert [place.says(each, own=own_rules(place)) for each in ("make test", "make test nuke")] == ["nothing", "refuse"]


@pytest.mark.parametrize("text", ["", "[1", "[]", '{"permissions": {"allow": [1, "(", {}]}, "permission": [3]}', "\0"])
def test_broken_settings_allow_nothing(place, text):
    write(place.home, {name: text for files in SETTINGS.values() for name in files})

    assert [own_rules(place, program) for program in SETTINGS] == [[]] * 4


@pytest.mark.parametrize(
    ("program", "call", "expected"),
    [
        ("codex-acp", {"rawInput": {"command": "'grep \"a\" '\"'b'\""}}, ("grep \"a\" 'b'", "")),
        ("gemini", {"title": "ls", "content": [{"content": {"text": "[in src] (List)"}}]}, ("ls", "src")),
        ("gemini", {"title": "ls", "content": [{"content": {"text": "[in a] (b] (List)"}}]}, ("ls", "/")),
        ("opencode", {"kind": "other", "rawInput": {"command": "ls /a", "directories": ["/a"]}}, ("ls /a", "")),
    ],
)
def test_a_command_and_its_folder_are_read_as_each_agent_sends_them(program, call, expected):
    read = Harness(command=program).profile.requested_call({"kind": "execute", **call})

    assert (read["kind"], command_in(read), folder_in(read)) == ("execute", *expected)
