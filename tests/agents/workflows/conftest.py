import pytest

from tests.support.workflows import Flows


@pytest.fixture
def flows(server):
    return Flows(server)


@pytest.fixture
def own_flows(own_server):
    own_server.start().add_scripted_agent(id="scripted", is_default=True)
    yield Flows(own_server)
    assert "Traceback" not in own_server.log.read_text()
