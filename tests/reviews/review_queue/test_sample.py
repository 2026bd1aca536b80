"""Every value and write of the worked example."""

import difflib
import json
import re

import pytest
from django.utils import timezone

from tests.support.store import EXPECTED

MOMENT = r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ"
SPELLINGS = {
    "as it is": lambda data: data,
    "with CRLF": lambda data: data.replace(b"\n", b"\r\n"),
    "with a BOM": lambda data: b"\xef\xbb\xbf" + data,
    "with no last line end": lambda data: data.rstrip(b"\n"),
    "in UTF-16": lambda data: data.decode().encode("utf-16"),
}


@pytest.fixture
def sample(store):
    with timezone.override("UTC"):
        yield store.with_sample()


def only_the_keys_of(expected, found):
    if isinstance(expected, dict) and isinstance(found, dict):
        is_whole = any(key in expected for key in ("validate-pr", "Comment"))
        return {key: only_the_keys_of(expected.get(key), found[key]) for key in (found if is_whole else expected)}
    if isinstance(expected, list) and len(expected) == len(found):
        return list(map(only_the_keys_of, expected, found))
    return found


def require_the_expected_values(api, queue):
    assert only_the_keys_of(EXPECTED["queue"], queue(asking=True)) == EXPECTED["queue"]
    assert only_the_keys_of(EXPECTED["feedback"], api.get("/feedback").json()) == EXPECTED["feedback"]
    for name, findings in EXPECTED["findings"].items():
        findings = [each | {"occurrence": 1} for each in findings]
        assert api.get("/reviews/findings/{1}?repository={0}".format(*name.split("#"))).json() == findings


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_its_values(api, queue, sample, spelling):
    for name, data in sample.contents().items():
        (sample.root / name).write_bytes(SPELLINGS[spelling](data))
    sample.with_times()

    require_the_expected_values(api, queue)
    assert [each["problems"] for each in queue()["prs"]] == [[], [], []]


def test_a_link_to_the_latest_report_changes_nothing(api, queue, sample):
    for name, target in EXPECTED["setup"]["symlinks"].items():
        (sample.root / name).symlink_to(target)

    require_the_expected_values(api, queue)


@pytest.mark.parametrize(
    ("number", "changes", "facts"),
    [
        (0, ["+    decision: include", "+    decided_at: NOW"], {}),
        (1, [], {}),
        (
            2,
            ["+decision: implement", "+decided_at: NOW"],
            {"status": "implement", "run_state": "awaiting", "executed_at": None},
        ),
        (3, [], {"run_state": "executed"}),
        (
            4,
            [
                "-decision: decline",
                "-decided_at: 2026-03-05T12:00:00Z",
                "-executed_at: 2026-03-05T12:30:00Z",
                "+decision: defer",
                "+decided_at: NOW",
            ],
            {"status": "defer", "run_state": "awaiting"},
        ),
        (
            5,
            ["-decision: decline", "-decided_at: 2026-03-05T12:00:00Z", "-executed_at: 2026-03-05T12:30:00Z"],
            {"status": "pending", "run_state": "none"},
        ),
    ],
)
@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_its_writes_change_only_their_own_lines(api, sample, number, changes, facts, ending):
    for name, data in sample.contents().items():
        (sample.root / name).write_bytes(data.replace(b"\n", ending.encode()))
    write, before = EXPECTED["writes"][number], sample.with_times().contents()

    response = api.generic("POST", write["post"], json.dumps(write["body"]), "application/json")

    assert (response.status_code, sample.contents().keys()) == (write["status"], before.keys())
    lines = [
        re.sub(rf"^(\+.*){MOMENT}", r"\1NOW", line)
        for name, data in sample.contents().items()
        for line in difflib.unified_diff(before[name].decode().splitlines(True), data.decode().splitlines(True), n=0)
        if not line.startswith(("---", "+++", "@@"))
    ]
    assert lines == [each + ending for each in changes]
    assert {name: response.json()[name] for name in facts} == facts


def test_a_decision_is_there_next_time_on_its_own_finding(api, sample):
    api.post("/reviews/findings/7/decisions", **EXPECTED["writes"][0]["body"])

    assert api.ids("/reviews/findings/7?repository=Example-Org/Lantern", "decision") == ["include", ""]
