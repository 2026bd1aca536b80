import pytest

from tests.support.mornings import Morning


@pytest.fixture
def morning(server):
    yield Morning(server, {"menu": "".join(f"dish {number}\n" for number in range(30))})
    for each in server.get("/morning"):
        server.patch(f"/tasks/{each['task_id']}", status="cancelled")
