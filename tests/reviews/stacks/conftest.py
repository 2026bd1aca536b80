import pytest

from tests.support.stacks import Stacks


@pytest.fixture
def stacks(connected):
    connected.patch("/settings", pull_request_interval="1")
    yield Stacks(connected)
    connected.http.post("/api/autopilot/stop", json={"now": True})


@pytest.fixture
def chain(stacks):
    """Three tasks in a stack, each at its gate. The second edits the first one's file."""
    first = stacks.add("First", {"a.txt": "one\n", "extra.txt": "1"})
    second = stacks.add("Second", {"a.txt": "one\ntwo\n"}, first)
    third = stacks.add("Third", {"c.txt": "1"}, second)
    stacks.fly()
    stacks.waits(first, second, third)
    return first, second, third
