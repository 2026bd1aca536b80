import functools

import pytest

from tests.agents.worktrees.repository_shapes.shaped import Shaped


@pytest.fixture
def shaped(server):
    return functools.partial(Shaped, server)
