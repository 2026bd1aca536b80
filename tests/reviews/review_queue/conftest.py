import pytest

from reviews.review_queue import lookups
from reviews.review_queue.models import PullRequest
from tests.support.store import Store


@pytest.fixture
def store(tmp_path, outside):
    return Store(tmp_path / "sdlc")


@pytest.fixture
def queue(api, store):
    """Reads the queue. With `asking`, after the short job that asks GitHub has run in this process."""

    def queue(query="", asking=False):
        response = api.get(f"/reviews?wait=0&{query}")
        assert response.status_code == 200, response.text
        while asking and PullRequest.objects.exclude(wanted_at=None).exists():
            lookups.look_up()
        return queue(query.replace("refresh=true", "")) if asking else response.json()

    return queue


@pytest.fixture
def row(queue):
    return lambda query="", asking=False: queue(query, asking)["prs"][0]
