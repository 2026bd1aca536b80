import json
import random
import tomllib
from pathlib import Path

import json5
import pytest
import yaml

from agentic_site.client import skills
from agentic_site.client.cli import main
from agentic_site.client.skills.json_text import with_member

SKILLS = sorted(Path(skills.__file__).parent.glob("*/SKILL.md"))
JSONC = '// Mine\n{\n\t"theme": "é", /* } */\n\t"mcp": {\n\t\t"own": {"url": "http://a//b"}, // why\n\t},\n}\n'
TOML = '# Mine\nmodel = "é"  # why\n\n[mcp_servers.own]\ncommand = "own"\n\n[tui]\ntheme = "dark"\n'
CONFIGS = {
    "claude": (
        ".claude.json",
        '{\n  "key": "hush",\n  "mcpServers": {\n    "own": {}\n  }\n}',
        "mcpServers",
        ".claude",
    ),
    "codex": (".codex/config.toml", TOML, "mcp_servers", ".codex"),
    "opencode": (".config/opencode/opencode.jsonc", JSONC, "mcp", ".config/opencode"),
    "pi": (".pi/agent/mcp.json", '{"mcpServers":{"own":{}}}', "mcpServers", ".pi/agent"),
    "gemini": (".gemini/settings.json", '{\n    "mcpServers": {"own": {}}\n}\n', "mcpServers", ".gemini"),
}


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    for name in ("XDG_CONFIG_HOME", "CLAUDE_CONFIG_DIR", "CODEX_HOME", "PI_CODING_AGENT_DIR", "GEMINI_CLI_HOME"):
        monkeypatch.delenv(name, raising=False)
    return tmp_path


def saved(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode())
    return path


def files_in(home):
    return {each: each.read_bytes() for each in home.rglob("*") if each.is_file()}


@pytest.mark.parametrize("skill", SKILLS, ids=lambda each: each.parent.name)
def test_a_skill_is_in_the_agent_skills_format(skill):
    front = yaml.safe_load(skill.read_text().split("---\n")[1])

    assert (len(SKILLS), front["name"], set(front)) == (6, skill.parent.name, {"name", "description"})
    assert "Use " in front["description"][:1024]


@pytest.mark.parametrize(
    "as_saved", [str, lambda text: "\ufeff" + text.replace("\n", "\r\n")], ids=["clean", "windows"]
)
@pytest.mark.parametrize("agent", CONFIGS)
def test_it_adds_its_own_and_takes_only_that_out_again(home, capsys, agent, as_saved):
    name, text, key, folder = CONFIGS[agent]
    config, before = saved(home / name, as_saved(text)), files_in(home)

    assert (main(["setup", agent, "--dry-run", "--format", "text"]), files_in(home)) == (0, before)
    foretold = capsys.readouterr().out.replace("would be ", "")
    assert main(["setup", agent, "--format", "text"]) == 0

    assert (capsys.readouterr().out, "agentic_site.cli" in foretold, "hush" in foretold) == (
        foretold,
        True,
        False,
    )
    content = config.read_bytes().decode("utf-8-sig")
    assert set((tomllib if agent == "codex" else json5).loads(content)[key]) == {"own", "agentic"}
    assert content.count("\r") in (0, content.count("\n"))
    assert len(list((home / folder).glob("skills/agentic-*/SKILL.md"))) == 6
    main(["setup", agent])
    assert {each["action"] for each in json.loads(capsys.readouterr().out)} == {"kept"}
    assert (main(["setup", agent, "--remove"]), files_in(home)) == (0, before)


def test_settings_below_a_server_in_dotted_keys_stay_where_they_are(home):
    text = 'mcp_servers.own.command = "own"\nsandbox_mode = "read-only"\n'
    config = saved(home / ".codex/config.toml", text)

    assert main(["setup", "codex"]) == 0

    settings = tomllib.loads(config.read_text())
    assert (settings["sandbox_mode"], set(settings["mcp_servers"])) == ("read-only", {"own", "agentic"})
    assert (main(["setup", "codex", "--remove"]), config.read_text()) == (0, text)


def test_an_edited_skill_and_a_linked_private_config_stay_so(home):
    (real := saved(home / "dotfiles/claude.json", "{}")).chmod(0o600)
    (home / ".claude.json").symlink_to(real)
    main(["setup", "claude"])
    skill = saved(home / ".claude/skills/agentic-dev/SKILL.md", "Mine")

    main(["setup", "claude"])
    assert ("agentic" in real.read_text(), real.stat().st_mode & 0o777) == (True, 0o600)
    main(["setup", "claude", "--remove"])

    assert (skill.read_text(), list(skill.parent.parent.iterdir()), real.read_text()) == ("Mine", [skill.parent], "{}")


@pytest.mark.parametrize(
    ("agent", "text", "cause"),
    [
        ("claude", '{"a": ', "cannot be read"),
        ("claude", "[]", "no table of servers"),
        ("gemini", '{"mcpServers": {"agentic": {"command": "mine"}}}', "you added yourself"),
        ("codex", "a = \n", "line 1"),
    ],
)
def test_a_config_that_it_cannot_edit_changes_nothing(home, capsys, agent, text, cause):
    saved(home / CONFIGS[agent][0], text)
    before = files_in(home)

    assert (main(["setup", agent]), cause in capsys.readouterr().err, files_in(home)) == (1, True, before)


@pytest.mark.parametrize("seed", range(4))
def test_whatever_the_layout_only_our_member_changes(seed):
    chance = random.Random(seed)

    def gap():
        return chance.choice(["", "", " ", "\n  ", " // a, }\n", "/* ' */"])

    def table(depth):
        names = chance.sample(["mcp", "agentic", "a}", "b"], chance.randint(0, 3))
        values = [
            table(depth + 1) if name == "mcp" and depth < 2 else chance.choice(['"//"', "[{}, 1]"]) for name in names
        ]
        members = [f'{gap()}"{name}"{gap()}:{gap()}{value}{gap()}' for name, value in zip(names, values, strict=True)]
        return "{" + ",".join(members) + chance.choice(["", ","]) * bool(members) + gap() + "}"

    for text in [gap() + table(0) for _ in range(40)]:
        before = json5.loads(text)
        others = {name: value for name, value in before.pop("mcp", {}).items() if name != "agentic"}
        added = with_member(text, ["mcp", "agentic"], {"a": [1]})
        removed = json5.loads(with_member(added, ["mcp", "agentic"], None))

        assert json5.loads(added) == before | {"mcp": others | {"agentic": {"a": [1]}}}, text
        assert (removed.pop("mcp", {}), removed) == (others, before), text
