"""The model of a bad day, in short. `make bench ARGS=faults` runs it for 1,000 faults."""

import pytest

from tests.support.bad_day import bad_day
from tests.support.programs import require_bubblewrap


@pytest.mark.slow
def test_kills_and_full_disks_lose_nothing_and_are_never_called_a_success(tmp_path):
    require_bubblewrap()

    with bad_day(tmp_path, seed=3) as day:
        outcome = day.go_on(faults=8)

    assert outcome.problems == []
    assert outcome.contents > 8
