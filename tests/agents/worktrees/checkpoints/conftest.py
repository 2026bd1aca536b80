import pytest

from tests.agents.worktrees.checkpoints.places import Place


@pytest.fixture(autouse=True)
def data(settings, tmp_path):
    """A data folder with no other test's checkpoints. Git splits lists of folders at a colon."""
    settings.DATA_DIR = tmp_path / "da:ta"
    settings.DATA_DIR.mkdir()
    return settings.DATA_DIR


@pytest.fixture
def own(api, task, checkout):
    """The user's own checkout."""
    return Place(api, task, checkout)


@pytest.fixture
def tree(api, task):
    return Place.new_worktree(api, task)
