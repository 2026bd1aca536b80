import subprocess
import sys

import pytest

from agentic_site.access.links import login_link
from agentic_site.config.log_masks import LogMask
from tasks.lib.provenance import sign_job_token
from tasks.models import Operation

FAILING = """
import logging, multiprocessing, sys, threading, warnings
from django.conf import settings
from django.utils.log import configure_logging
from agentic_site.config.environment import replace_secret

configure_logging(settings.LOGGING_CONFIG, settings.LOGGING)
replace_secret(settings.DATA_DIR / "token", sys.argv[1])
text = " ".join(["leak", settings.SECRET_KEY, *sys.argv[1:]])

def fail():
    raise ValueError(text)

try:
    fail()
except ValueError:
    logging.getLogger("agents").exception("It failed")
warnings.warn(text)
for kind in (threading.Thread, multiprocessing.get_context("fork").Process):
    (each := kind(target=fail)).start()
    each.join()
fail()
"""


def test_no_way_of_failing_prints_a_secret(tmp_path):
    (tmp_path / ".env").write_text("SLACK_TOKEN=from-the-env-file\n")
    env = {"AGENTIC_DATA_DIR": str(tmp_path), "DJANGO_SETTINGS_MODULE": "agentic_site.settings"}
    env["OTHER_URL"] = "redis://:of-the-queue-server@queue:6379/0"
    secrets = ["rotated-since-the-start", "from-the-env-file", "of-the-queue-server"]

    result = subprocess.run([sys.executable, "-c", FAILING, *secrets], env=env, capture_output=True, text=True)

    assert result.stderr.count("leak [secret] [secret] [secret] [secret]\n") == 5, result.stderr


@pytest.mark.parametrize(
    ("text", "logged"),
    [
        ("postgres://me:a/b@db/x is down", "postgres://me:[secret]@db/x is down"),
        ("password p@ss word long refused", "password [secret] refused"),
        (
            "'https://me:p@ss@git.example/a' and me@example.com",
            "'https://me:[secret]@git.example/a' and me@example.com",
        ),
        ("host=db password=short user=me", "host=db password=[secret] user=me"),
        ("{'Authorization': 'Bearer an-unknown-token'}", "{'Authorization': 'Bearer [secret]'}"),
        (f"gh said gho_{'a' * 36}.", "gh said gho_[secret]."),
        ("http://127.0.0.1:8600/task-with-a-very-long-name@2 code=1", None),
        ("/keys/of/the/user.pem", None),
    ],
)
def test_secrets_are_masked_and_the_rest_stays(tmp_path, text, logged):
    env = {"AGENTIC_DATABASE_URL": "postgres://me:a/b@db/x", "AGENTIC_QUEUE_URL": "redis://:p%40ss%20word%20long@queue"}

    assert LogMask(tmp_path, env | {"KEY_FILE": "/keys/of/the/user.pem"})(text) == (logged or text)


def test_the_operations_log_keeps_no_secret_that_was_pasted_into_a_path(api, settings):
    code = login_link("", str(settings.OWNER_TOKEN)).partition("=")[2]

    for secret in (settings.OWNER_TOKEN, code, sign_job_token(7, 1)):
        api.delete(f"/settings/{secret}")

    paths = Operation.objects.order_by("id").values_list("path", flat=True)
    assert [path.removeprefix("/api/settings/") for path in paths] == [
        "[secret]",
        f"{code.partition('.')[0]}.[secret]",
        "run-7-1:[secret]",
    ]
