import pytest

from agentic_site.client.cli.verbs.settings import KEYS
from agents.options import WORKER_CONCURRENCY
from tasks.lib.options import OPTIONS


def test_an_override_wins_over_the_environment_until_it_is_reset(api, settings):
    settings.ENVIRONMENT["AGENTIC_WORKER_CONCURRENCY"] = "7"
    assert WORKER_CONCURRENCY.get() == 7

    answer = api.patch("/settings", worker_concurrency=2, job_retries=None).json()
    assert (answer["overrides"], answer["defaults"]["worker_concurrency"]) == ({"worker_concurrency": "2"}, "7")
    assert WORKER_CONCURRENCY.get() == 2

    api.delete("/settings/worker_concurrency")
    assert WORKER_CONCURRENCY.get() == 7


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        ({"worker_concurrency": "0"}, "a whole number from 1 to 256"),
        ({"auto_approve_permissions": "maybe"}, "true or false"),
        ({"editor_url_template": " JavaScript:alert(1)"}, "a URL with a scheme"),
        ({"fs_root": "/"}, "Set AGENTIC_FS_ROOT in the environment"),
        ({"colour": "red"}, "There is no setting “colour”"),
    ],
)
def test_a_bad_value_stores_nothing(api, values, cause):
    assert cause in api.patch("/settings", job_retries="3", **values).json()["detail"]
    assert api.get("/settings").json()["overrides"] == {}


def test_the_cli_can_set_every_setting():
    assert set(KEYS) == {key for key, option in OPTIONS.items() if option.overridable}
