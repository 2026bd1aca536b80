"""The OpenAPI schema, and what the routes do with all that Schemathesis makes of it."""

import json
import os
from collections import Counter
from urllib.parse import quote, urlencode

import pytest
import schemathesis
from django.db import transaction
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from ninja import Schema

from agentic_site.api import api as ninja_api
from agentic_site.notifications.models import Channel
from agents.job_queue.models import Host
from tasks.models import Task
from tests.agentic_site.pages.test_pages import fill
from tests.support.postgres import IS_CHOSEN

EXAMPLES = int(os.environ.get("AGENTIC_TEST_EXAMPLES", "4"))


def test_no_two_schemas_share_a_name():
    """OpenAPI would describe both routes with one of them."""

    def below(parent):
        return {each for child in parent.__subclasses__() for each in (child, *below(child))}

    # Once for each module, since `as_stored` replaces a declared schema by another of its name.
    declared = {(each.__module__, each.__name__) for each in below(Schema)}
    names = Counter(name for module, name in declared if "ninja" not in module + name.lower())

    assert [name for name, count in names.items() if count > 1] == []


@pytest.fixture
def confined(tmp_path, monkeypatch, outside):
    """No agent is installed, and pip has no index."""
    for name, value in {"HOME": str(tmp_path), "PATH": os.defpath, "PIP_NO_INDEX": "1"}.items():
        monkeypatch.setenv(name, value)
    monkeypatch.chdir(tmp_path)


@pytest.mark.slow
def test_no_request_gets_a_500(api, task, repository, confined, outside):
    fill(Task.objects.get(pk=task["id"]), repository["id"], 2)
    Host.objects.create(name="home", is_home=True)  # As every start does.
    for channel in Channel.objects.all():
        channel.url = f"{outside.intranet.url.replace('http', 'json')}/{channel.pk}"
        channel.save()
    schema = schemathesis.openapi.from_dict(json.loads(json.dumps(ninja_api.get_openapi_schema(), default=str)))
    statuses, crashes = Counter(), {}

    def send(case, names_a_row):
        values = {
            name: 1 if names_a_row and name.endswith("_id") else value for name, value in case.path_parameters.items()
        }
        path = case.path.format(**{name: quote(str(value), errors="replace") for name, value in values.items()})
        query = urlencode({**(case.query or {}), "wait": 0}, doseq=True, errors="replace")
        body = case.body if isinstance(case.body, bytes) else json.dumps(case.body, default=lambda unset: {})
        before = transaction.savepoint()  # Git and HTTP would refuse to run in an `atomic` block.
        try:
            status = api.generic(case.method, f"{path}?{query}", body, "application/json").status_code
        except Exception as error:
            status, crashes[f"{case.method} {case.path}"] = 500, (repr(error), path, query, body)
        transaction.set_rollback(False)
        transaction.savepoint_rollback(before)
        statuses[status] += 1

    left_out = ("/stream", "/token/rotate")  # One never ends, and after the other every request would be refused.
    left_out += ("/updates/check", "/updates/harnesses/{harness_id}")  # They ask git's remote and npm.
    left_out += ("/channels",)  # A later request would send to whatever host it had made up.
    left_out += ("/backups",) * IS_CHOSEN  # It opens a second database, which pytest-django forbids.
    for operation in [each.ok() for each in schema.get_all_operations() if not each.ok().path.endswith(left_out)]:
        cases = st.one_of(operation.as_strategy(generation_mode=mode) for mode in schemathesis.GenerationMode)
        limits = {"deadline": None, "database": None, "suppress_health_check": list(HealthCheck)}
        settings(max_examples=EXAMPLES, derandomize=True, phases=[Phase.generate], **limits)(
            given(cases, st.sampled_from([True, True, True, False]))(send)
        )()

    assert (len(crashes), statuses[500]) == (0, 0), "\n".join(map(str, crashes.items()))
    assert min(statuses[200], statuses[422]) > 50
