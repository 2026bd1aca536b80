import pytest

from tests.support.team import Team


@pytest.fixture
def team(connected):
    connected.patch("/settings", pull_request_interval="1")
    return Team(connected)
