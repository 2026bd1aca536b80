import os

import pytest

from agents.acp.policy import Request
from agents.rules.folder import Folder
from agents.rules.matching import Decision, Rule
from agents.rules.rulebook import Rulebook
from tests.support.repositories import commit, git, write


class Place:
    """A worktree beside a secret, and what the rules say of a request there. No command is run."""

    def __init__(self, checkout, tmp_path):
        self.checkout, self.path, self.home = checkout, tmp_path / "work tree", tmp_path / "home"
        commit(checkout, {"src/menu.py": "TEA = 1\n", "docs/a.md": "# A\n", "package.json": "{}"})
        git(checkout, "worktree", "add", "-b", "work", self.path)
        write(self.home, {"secret.txt": "hush"})
        (self.path / "docs" / "way-out").symlink_to(self.home)
        self.env = {"HOME": str(self.home), "PATH": f"{self.path}/node_modules/.bin:{os.environ['PATH']}"}

    def ruling(self, command="", rules=(), own=(), fields=None, **state):
        stored = [Rule.for_command(Decision(each.split()[0]), each.split(None, 1)[1]) for each in rules]
        book = Rulebook(Folder(str(self.path), self.env, is_worktree=True), [stored, list(own)], **state)
        usual = {"kind": "execute", "title": "", "paths": [], "command": command, "input": "", "cwd": str(self.path)}
        request = Request(**usual | (fields or {}))
        return book.objection_to(request) or book.ruling_on(request)

    def says(self, *arguments, **options):
        verdict = self.ruling(*arguments, **options).verdict
        return verdict.name.lower() if verdict else "nothing"

    def passing(self, commands, *arguments, **options):
        return [each for each in commands if self.says(each, *arguments, **options) == "allow"]


@pytest.fixture
def place(checkout, tmp_path):
    return Place(checkout, tmp_path)
