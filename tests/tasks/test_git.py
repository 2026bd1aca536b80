from types import SimpleNamespace

import pytest

from agents.hosts import bundles
from agents.worktrees.folders import checked_out_at
from tests.support.repositories import commit, git


@pytest.fixture
def half_made(checkout, tmp_path, monkeypatch):
    """Leaves a sibling's file as `git worktree add` does for a moment. That moment ends when we wait."""
    git(checkout, "worktree", "add", "--detach", str(tmp_path / "sibling"))

    def leave(name, content):
        whole = (file := checkout / ".git/worktrees/sibling" / name).read_text()
        file.write_text(content)
        monkeypatch.setattr("tasks.lib.git.time", SimpleNamespace(sleep=lambda _seconds: file.write_text(whole)))

    return leave


def test_a_bundle_is_read_while_another_worktree_is_being_made(checkout, tmp_path, half_made):
    git(tmp_path, "clone", str(checkout), "copy")
    commit(copy := tmp_path / "copy", {"new.txt": "New\n"})
    tip = git(copy, "rev-parse", "HEAD")
    bundles.write(copy, bundle := str(tmp_path / "bundle"), [tip], [git(checkout, "rev-parse", "HEAD")])
    half_made("HEAD", "0" * 40 + "\n")

    bundles.read(checkout, bundle, into_repository=True)

    assert git(checkout, "show", f"{tip}:new.txt") == "New"


def test_worktrees_are_listed_while_another_is_being_made(checkout, half_made):
    half_made("commondir", "")

    assert checked_out_at(checkout, "main") == str(checkout)
