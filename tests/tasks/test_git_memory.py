from agents.worktrees.checkpoints.content import changes_between
from agents.worktrees.commits import tree_of
from tests.support.repositories import commit, git


def test_a_name_that_can_move_is_never_remembered(checkout):
    before = tree_of(str(checkout), "main")

    commit(checkout, {"new.txt": "1"})

    assert before != tree_of(str(checkout), "main") == git(checkout, "rev-parse", "main^{tree}")


def test_a_caller_cannot_alter_a_remembered_answer(checkout):
    ids = git(checkout, "rev-parse", "HEAD"), commit(checkout, {"new.txt": "1"})

    changes_between(str(checkout), *ids).clear()

    assert changes_between(str(checkout), *ids) == {"new.txt": "A"}
