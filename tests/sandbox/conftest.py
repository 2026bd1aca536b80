import pytest

from tests.support.programs import require_bubblewrap


@pytest.fixture
def bwrap():
    require_bubblewrap()
