import pytest

from tests.support.stages import Stages


@pytest.fixture
def team(connected):
    connected.patch("/settings", pull_request_interval="1", fetch_interval="1")
    return Stages(connected)
