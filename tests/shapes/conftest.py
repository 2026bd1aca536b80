import functools

import pytest

from tests.shapes.shaped import Shaped


@pytest.fixture
def shaped(server):
    return functools.partial(Shaped, server)
