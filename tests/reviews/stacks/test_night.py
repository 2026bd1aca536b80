import pytest

from tests.support.stacked_night import spend_the_night


@pytest.mark.slow
def test_a_short_night_of_stacks_and_the_morning_after(own_server):
    night = spend_the_night(own_server, task_count=8, seed=1, seconds_between_kills=3)

    assert night.problems == []
    assert night.fates == {"waiting": 5, "flagged": 1, "parked": 1, "behind": 1}
    assert night.ends == {"landed": 4, "waiting": 1, "approved": 1, "parked": 1, "behind": 1}
    assert (night.deepest, night.kills.total() >= 2) == (3, True)
