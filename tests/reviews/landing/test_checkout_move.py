"""A move of the user's checkout is cut off, as by a power cut, and settled at the next start."""

import pytest

from reviews.landing.checkout_move import READ_TREE, CheckoutMove
from reviews.landing.obstacles import require_no_overlap
from tasks.lib import git as product
from tasks.lib.errors import Refused
from tests.support.repositories import commit, git, write

LANDED = {"app.py": "New\n" * 100, "README.md": "New\n", "docs/new.md": "New\n"}


@pytest.fixture
def result(checkout):
    made = commit(checkout, LANDED)
    git(checkout, "reset", "--hard", "HEAD^")
    return made


@pytest.fixture
def cut_off(checkout, result):
    """The files are written, and the branch has not moved."""
    unfinished = CheckoutMove(str(checkout)).to(result, "HEAD")
    product.git(checkout, *READ_TREE, "HEAD", result, env=unfinished.__enter__())
    yield
    unfinished.__exit__(None, None, None)


def settled(checkout):
    CheckoutMove(str(checkout)).settle()
    assert [*(checkout / ".git").glob("*.lock"), *(checkout / ".git").glob("agentic*")] == []
    return git(checkout, "status", "--porcelain")


def test_nobody_can_commit_half_of_it_and_a_file_that_was_cut_short_is_taken_back(checkout, cut_off):
    write(checkout, {"app.py": "New\nNe"})

    assert git(checkout, "commit", "--all", "-m", "Half", check=False) == ""
    assert (settled(checkout), (checkout / "docs").exists()) == ("", False)


def test_what_the_user_has_written_since_stays(checkout, cut_off):
    write(checkout, {"README.md": "Mine\n", "docs/new.md": "Mine too\n"})

    assert settled(checkout) == " M README.md\n?? docs/"
    assert (checkout / "README.md").read_text() == "Mine\n"


@pytest.mark.parametrize("is_unlocked", [False, True])
def test_once_the_branch_has_moved_the_index_follows(checkout, result, cut_off, is_unlocked):
    git(checkout, "update-ref", "HEAD", result)
    if is_unlocked:
        (checkout / ".git/index.lock").unlink()
        write(checkout, {"mine.txt": "Mine\n"})
        git(checkout, "add", "mine.txt")

    assert settled(checkout) == "A  mine.txt" * is_unlocked


def test_a_lock_of_the_user_s_own_git_is_named_and_left(checkout, result):
    (lock := checkout / ".git/index.lock").touch()

    with pytest.raises(Refused, match="locked by"), CheckoutMove(str(checkout)).to(result, "HEAD"):
        pass

    assert lock.exists()


@pytest.mark.parametrize("flag", ["--assume-unchanged", "--skip-worktree"])
def test_looking_for_edits_finds_hidden_ones_and_writes_nothing_to_the_repository(checkout, result, flag):
    git(checkout, "update-index", flag, "app.py")
    write(checkout, {"app.py": "Hidden edit\n", "secret.txt": "Untracked\n"})
    before = {each: each.stat().st_mtime_ns for each in (checkout / ".git").rglob("*")}

    with pytest.raises(Refused, match=r"\(app\.py\)"):
        require_no_overlap(str(checkout), "HEAD", result)

    assert {each: each.stat().st_mtime_ns for each in (checkout / ".git").rglob("*")} == before
