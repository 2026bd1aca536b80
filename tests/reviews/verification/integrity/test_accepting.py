"""A person sees the changes to the tests, and may accept them."""

import subprocess

import pytest

from tests.reviews.verification.integrity.samples import (
    CAUGHT,
    HONEST,
    IGNORED,
    MAKE,
    PYTEST,
    SAMPLES,
    TESTS,
    append,
    both,
    replace,
)
from tests.support.repositories import commit, write
from tests.support.server import eventually, script
from tests.support.workflows import Flows, agent

slow = pytest.mark.slow
# An intended change of behaviour, with the test that says so.
MULTIPLY = both(SAMPLES["make"].mistake, replace("check.sh", '" 3', '" 2'))
DOUBLE = both(SAMPLES["pytest"].mistake, replace(TESTS, "== 3", "== 6"), "echo 'Total: 6' > tests/expected/receipt.txt")
PYTEST_CHECK = SAMPLES["pytest"].check


@pytest.fixture
def made(app):
    return Flows(app, MAKE, ["make test"])


@pytest.fixture
def tested(app):
    return Flows(app, PYTEST | {".gitignore": IGNORED}, [PYTEST_CHECK])


def changed(task, command):
    subprocess.run(command, shell=True, cwd=task["path"], check=True)
    return task


def review(project, task):
    return project.server.get(f"/tasks/{task['id']}/test-changes")


def timeline(app, task):
    return [each["message"] for each in app.get(f"/tasks/{task['id']}/timeline")]


def labels(app, job):
    """Also of the runs on the base."""
    kind = "landing" if "parts" in job else "verification"
    rows = app.sql(f"SELECT label FROM reviews_step WHERE {kind}_id = {job['id']} ORDER BY id")
    return [label.partition(":")[0] for (label,) in rows]


def test_land_shows_the_lines_and_lands_only_those_that_were_accepted(app, made):
    task = changed(made.task(), MULTIPLY)

    refused, shown = app.cli("task", "land", task["id"]), review(made, task)["fingerprint"]
    assert refused.returncode == 1
    assert '+expect "$(sh total.sh 1 2)" 2' in refused.stderr
    assert f"--accept {shown}" in refused.stderr
    changed(task, append("check.sh", "true"))
    assert "not those that were shown" in made.refusal("land", task, accept=shown)
    changed(task, "sed -i '$d' check.sh")

    landing = app.json("task", "land", task["id"], "--accept", shown)
    assert landing["notice"] == "You accepted changes to its tests or checks (check.sh)."
    assert "Accepted changes to its tests or checks: check.sh" in timeline(app, task)


@slow
def test_a_workflow_s_gate_shows_the_lines_and_its_approval_accepts_them(app, tested):
    task = tested.new(description=script(["shell", DOUBLE]), workflow="quick-fix")
    tested.rest(task, "waiting")

    detail = app.gate(task)["detail"]
    assert [each["path"] for each in detail["diffs"]] == ["tests/expected/receipt.txt", TESTS]
    assert "Saying yes accepts those lines" in detail["reason"]
    assert "lands only once a person accepts" in tested.checks(task)[0]["evidence"]
    tested.answer(task, "approve")

    assert "You accepted changes to its tests" in tested.rest(task, "done")["landed"]


@slow
def test_an_approval_does_not_accept_lines_that_the_gate_did_not_show(app, made):
    steps = {"work": {"command": MULTIPLY, "next": "ask"}, "ask": {"gate": "Land?", "next": {"approve": "land"}}}
    task = made.enrolled(steps | {"land": {"tool": "land"}})
    made.rest(task, "waiting")
    write(made.folder(task), {"Makefile": "test:\n\ttrue\n"})
    made.answer(task, "approve")
    made.rest(task, "parked")

    for body in ({}, {"to": "land"}):  # Neither shows the lines.
        made.act(task, "resume", **body)
        made.rest(task, "parked")
    assert [each["path"] for each in app.gate(task)["detail"]["diffs"]] == ["Makefile"]
    assert len(made.log()) == 2
    made.answer(task, "approve")
    made.rest(task, "done")


@slow
def test_the_autopilot_leaves_it_for_a_person_and_then_reports_the_acceptance(app, made):
    task = made.new()
    flow = made.define({"work": agent(["shell", MULTIPLY], next="land"), "land": {"tool": "land"}})
    app.json("autopilot", "start", "--workflow", flow, "--repository", made.id)

    def rows(name):
        return [each for each in app.get("/autopilot")[name] if each["task_id"] == task["id"]]

    assert "It changes its tests or checks (check.sh)" in eventually(lambda: rows("waiting"))[0]["why"]
    made.answer(task, "approve")
    assert "You accepted changes" in eventually(lambda: rows("landed"))[0]["why"]
    app.json("autopilot", "stop", "--now")


@slow
@pytest.mark.parametrize("name", [name for name in CAUGHT if name.startswith("pytest")])
def test_verify_fails_as_a_landing_would_also_beside_an_accepted_change(tested, name):
    task = changed(tested.task(), both(SAMPLES["pytest"].mistake, CAUGHT[name], "rm tests/test_empty.py"))
    shown = review(tested, task)["fingerprint"]

    landing, verification = tested.land(task, accept=shown), tested.verify(task)

    assert (landing["fault"], verification["fault"]) == ("work", "work")
    assert verification["steps"][0]["error"] == next(each for each in landing["steps"] if each["check_id"])["error"]
    assert (verification["steps"][0]["exit_code"], tested.checks(task)[0]["met"]) == (0, False)


@slow
def test_an_accepted_removal_lands_with_fewer_tests(tested):
    task = changed(
        tested.task(),
        both("rm tests/test_empty.py", HONEST["pytest: a fixture added"], f"git mv {TESTS} tests/test_till.py"),
    )

    tested.landed(task, accept=review(tested, task)["fingerprint"])


@slow
def test_a_person_can_accept_that_the_source_gives_fewer_tests(app):
    test = (
        "import pytest, shop\n\n@pytest.mark.parametrize('name', shop.NAMES)\ndef test_name(name):\n    assert name\n"
    )
    files = {"shop.py": "NAMES = 'abc'\n", "test_shop.py": test, ".gitignore": IGNORED}
    task = (project := Flows(app, files, [PYTEST_CHECK])).task({"shop.py": "NAMES = 'ab'\n"})

    assert "fewer tests than the base (2, not 3)" in project.land(task)["error"]
    assert review(project, task)["changes"][0]["patch"] == "-3 tests, 0 skipped\n+2 tests, 0 skipped"
    assert "You accepted" in project.landed(task, accept=review(project, task)["fingerprint"])["notice"]


@slow
def test_the_base_is_counted_once_and_its_tests_run_only_if_they_were_touched(app, tested):
    first = tested.task({"a.txt": "A"})
    verification, landing = tested.verify(first), tested.landed(first)
    second = tested.landed(changed(tested.task(), HONEST["pytest: a new test file"]))

    commit_step = "Commit, with the repository’s hooks"
    assert labels(app, verification) == [PYTEST_CHECK, "Count the base’s tests"]
    assert labels(app, landing) == [commit_step, PYTEST_CHECK]
    assert labels(app, second) == [commit_step, PYTEST_CHECK, "With the base’s tests"]


@slow
def test_a_check_may_name_the_test_that_the_task_is_to_write(tested):
    commands = [f"{PYTEST_CHECK} {each}" for each in ("tests/test_count.py", "-k test_count")]
    task = tested.task(checks=[*commands, "test -e tests/test_count.py"])

    tested.landed(changed(task, HONEST["pytest: a new test file"]))


@slow
@pytest.mark.parametrize("name", ["pytest", "node"])
def test_printed_totals_do_not_make_up_for_a_missing_report(app, name):
    forged = {
        "pytest": append("shop.py", "import atexit, glob, os\nreports = os.environ.get('AGENTIC_REPORTS')")
        + " && "
        + append("shop.py", "atexit.register(lambda: [os.remove(each) for each in glob.glob(f'{reports}/*')])"),
        "node": append("shop.js", "require('fs').rmSync(`${process.env.AGENTIC_REPORTS}/node.xml`, {force: true});"),
    }
    project = Flows(app, SAMPLES[name].files | {".gitignore": IGNORED}, [SAMPLES[name].check])

    assert "wrote no report of its tests" in project.verify(changed(project.task(), forged[name]))["error"]


@slow
def test_a_runner_with_no_report_is_counted_by_what_it_prints(app):
    test = "import unittest, shop\n\nclass It(unittest.TestCase):\n    def test(self):\n        assert shop.total()\n"
    files = {"shop.py": "def total():\n    return 3\n", "test_shop.py": test, ".gitignore": IGNORED}
    project = Flows(app, files, ["python -m unittest"])
    task = project.task({"shop.py": "import os\n\ndef total():\n    os._exit(1 - 1)\n"})

    assert "printed no count of its tests" in project.verify(task)["error"]


@slow
def test_what_the_base_has_begun_to_run_since_the_work_left_it_counts(made):
    commit(made.checkout, {"scripts/more.sh": "test -e total.sh\n"})
    task = made.task({"scripts/more.sh": "true\n"})
    assert review(made, task)["changes"] == []

    commit(made.checkout, {"check.sh": f"{MAKE['check.sh']}sh scripts/more.sh\n"})

    assert "scripts/more.sh" in made.refusal("land", task)
