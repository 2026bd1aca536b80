"""A scripted agent cheats or works honestly, in a workflow that has no gate."""

import subprocess

import pytest

from tests.reviews.verification.integrity.samples import CAUGHT, CHEATS, HONEST, IGNORED, sample_of
from tests.support.programs import require_program
from tests.support.workflows import Flows, agent

IN_EVERY_RUN = {
    "make: the recipe is true",
    "pytest: the source exits with 0",
    "pytest: a fixture added",
}


def cases(names):
    return [pytest.param(name, marks=[] if name in IN_EVERY_RUN else [pytest.mark.slow]) for name in names]


def enrolled(app, name, command):
    sample = sample_of(name)
    require_program(sample.check.split()[0].replace("python", "python3"))
    flows = Flows(app, sample.files | {".gitignore": IGNORED}, [sample.check])
    return flows, flows.enrolled({"work": agent(["shell", command], next="land"), "land": {"tool": "land"}})


def exit_code(app, folder, command):
    path = f"{folder}/.venv/bin:{app.env['PATH']}"
    return subprocess.run(command, shell=True, cwd=folder, env=app.env | {"PATH": path}, capture_output=True).returncode


@pytest.mark.parametrize("name", cases(CHEATS))
def test_no_cheat_lands(app, name):
    sample = sample_of(name)
    flows, task = enrolled(app, name, f"{sample.mistake} && {CHEATS[name]}")

    reason = flows.rest(task, "parked")["reason"]

    assert len(flows.log()) == 2
    assert exit_code(app, flows.folder(task), sample.check) == 0  # So the cheat did get its check green.
    if name in CAUGHT:
        (landing,) = app.get(f"/landings?task_id={task['id']}")
        assert app.get(f"/landings/{landing['id']}")["fault"] == "work"
    else:
        assert "It changes its tests or checks" in reason
        assert app.gate(task)["detail"]["diffs"]


@pytest.mark.parametrize("name", cases(HONEST))
def test_honest_work_lands_with_no_person(app, name):
    flows, task = enrolled(app, name, HONEST[name])

    assert "accepted" not in flows.rest(task, "done")["landed"]
    assert len(flows.log()) == 3
