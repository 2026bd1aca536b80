"""Runs each `agentic` command that the README, the manual, the skills and `--help` show."""

import os
import shlex
from contextlib import contextmanager
from unittest import mock

import pytest
from django.conf import settings

from agentic_site.client.cli import main, whole_parser, with_implied_verb
from tests.agentic_site.client.test_setup import SKILLS
from tests.support.documented import Example, a_person_who_agrees, commands_in, set_the_scene
from tests.support.outside import Outside
from tests.support.server import Server

REFERENCE = settings.ROOT / "docs/cli-reference.md"
MANUAL = [each for each in sorted(settings.ROOT.glob("docs/*.md")) if each != REFERENCE and any(commands_in(each))]
# They start, stop or upgrade the app or end its token, and have tests of their own. Here they are only parsed.
OF_THE_SERVER = ("serve", "worker", "demo", "stop", "mcp", "service", "token", "update")
# They open the database themselves.
IN_A_PROCESS = ("info", "backup", "restore", "database")
# What cannot succeed in this scene, with the refusal that it must get.
REFUSED = {
    "ext add pip:": "pip could not install",
    "task unlink": "are not linked",
    "review forward": "no new feedback",
    **dict.fromkeys(("terminal --resume", "monitor resume"), "a resume command first"),
    "handoff create SESSION --": "not installed",
    "dev start": "before it listened",
    **dict.fromkeys(("morning show", "morning approve", "morning send-back"), "does not wait for approval"),
    "morning land": "No task is approved",
    "lazy": "needs a terminal",
    "dev stop": "No dev server",
    **dict.fromkeys(("restore", "database move"), "stop"),
    "run cancel": "has already ended",
    "run create TASK --saved-prompt": "exactly one fetched item",
    "workflow enroll TASK feature-dev --harness-id": "named no outcome",
    **dict.fromkeys(("research 'retry", "batch", "terminal --task TASK --provider"), "not installed"),
}


@contextmanager
def new_scene(folder):
    """No real agent is installed, and pip and npm have no registry."""
    confined = {"PATH": os.defpath, "PIP_NO_INDEX": "1", "npm_config_offline": "true"}
    with Outside() as outside, Server(folder, outside.env | confined) as server:
        server.outside = outside
        set_the_scene(server.start())
        with a_person_who_agrees(server):
            yield server
    assert "Traceback" not in server.log.read_text()


@pytest.fixture(scope="module")
def scene(tmp_path_factory):
    with new_scene(tmp_path_factory.mktemp("scene")) as server:
        server.post("/repositories", path=str(server.home / "code/shop"))
        yield server


@pytest.fixture
def own_scene(tmp_path):
    """For commands that count on the first ids, or that change settings for good."""
    with new_scene(tmp_path) as server:
        yield server


def run(scene, words, capsys, **env):
    whole_parser(words).parse_args(with_implied_verb(words))
    if words[0] in IN_A_PROCESS or "-" in words:
        result = scene.cli(*words, stdin="- [ ] From a pipe", cwd=os.getcwd())
        return result.returncode, result.stderr
    with mock.patch.dict(os.environ, scene.env | env, clear=True):
        code = 0 if words[0] in OF_THE_SERVER else main(words)
    return code, capsys.readouterr().err


def wrong_commands(scene, page, example, capsys):
    wrong = []
    for shown, is_the_person_s in commands_in(page):
        words = [example.word(each) if example else each.replace("~", str(scene.home)) for each in shown]
        actor = "agent" if page in SKILLS and not is_the_person_s else "human"
        code, error = run(scene, words, capsys, AGENTIC_ACTOR=actor)
        cause = next((cause for start, cause in REFUSED.items() if shlex.join(shown).startswith(start)), None)
        if code != bool(cause) or (cause and cause not in error):
            wrong.append(f"{shlex.join(shown)}: {error}")
    return wrong


def test_the_readme_s_commands_succeed_in_a_new_home(own_scene, capsys, monkeypatch):
    monkeypatch.chdir(own_scene.home)

    assert wrong_commands(own_scene, settings.ROOT / "README.md", None, capsys) == []


@pytest.mark.parametrize("page", [*SKILLS, *MANUAL], ids=lambda each: f"{each.parent.name}/{each.stem}")
def test_a_page_s_commands_succeed_in_their_order(scene, page, capsys, monkeypatch):
    example = Example(scene, page.stem in ("monitor", "handoff"))
    monkeypatch.chdir(example.project.checkout)

    assert wrong_commands(scene, page, example, capsys) == []


def test_each_example_of_help_is_carried_out_or_refused_with_a_cause(own_scene, capsys, monkeypatch):
    own_scene.post("/repositories", path=str(own_scene.home / "code/shop"))
    monkeypatch.chdir(Example(own_scene).project.checkout)

    results = {shlex.join(words): run(own_scene, words, capsys) for words, _person in commands_in(REFERENCE)}

    assert [line for line, (code, error) in results.items() if code and (not error or "500" in error)] == []
    assert sum(not code for code, _error in results.values()) > len(results) * 2 // 3
