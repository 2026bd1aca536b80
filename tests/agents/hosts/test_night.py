import pytest

from tests.support.network import in_a_network_of_its_own
from tests.support.postgres import require_postgres


@pytest.mark.slow
def test_a_night_on_two_hosts_doubles_and_loses_nothing(tmp_path):
    require_postgres()

    night = in_a_network_of_its_own("tests.support.night_on_hosts", tmp_path, 5)

    assert (night["problems"], night["fates"]) == ([], {"landed": 5})
    assert night["kills"]["runs taken over"] >= 2
