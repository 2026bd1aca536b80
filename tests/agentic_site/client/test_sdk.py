import json
from datetime import datetime
from pathlib import Path

import pytest
import yaml

from agentic_site.sdk import Agentic, Failure, Unreachable
from tests.items.test_research import CHECKPOINT, FILLER
from tests.support.outside.http import article
from tests.support.projects import Project
from tests.support.server import script


@pytest.fixture
def agentic(connected):
    return Agentic(connected.url, connected.token)


@pytest.fixture
def project(connected):
    return Project(connected)


def test_a_task_from_its_making_to_main(agentic, project):
    task = agentic.create_task("Greet", repository=project.checkout, criteria=["It greets"], tags=["sdk"])
    agentic.add_check(task.id, command="test -e hi.txt")
    assert (agentic.ready(tag="sdk"), isinstance(task.created_at, datetime)) == ([agentic.task(task.id)], True)
    assert agentic.claim(tag="sdk").status == "in_progress"

    run = agentic.start_run(task.id, script(["write", "hi.txt", "hi"], ["say", "Done"]))
    said = [each["text"] for each in agentic.events(run.id) if each["type"] == "message"]
    assert ("Done" in "".join(said), agentic.wait_for_run(run.id).status) == (True, "succeeded")
    assert agentic.runs(task.id)[0].changed_files[0]["path"] == "hi.txt"
    agentic.comment(task.id, "Seen")
    assert agentic.tick(agentic.checks(task.id)[0].id, "It does").met
    assert agentic.verify(task.id).status == "succeeded"
    assert agentic.update_task(task.id, priority="high").status == "in_review"

    assert (agentic.land(task.id).error, (project.checkout / "hi.txt").exists()) == ("", True)
    assert [each.status for each in agentic.tasks(tag="sdk")] == ["done"]


def test_a_workflow_stops_at_its_gate(agentic, project):
    steps = {"ok": {"gate": "Go?", "next": {"approve": "done"}}}
    name, task = agentic.add_workflow(yaml.safe_dump({"name": "sdk", "steps": steps})), project.task()

    agentic.enroll(task["id"], name)

    assert agentic.wait_for_workflow(task["id"]).gate_ids == [each.id for each in agentic.gates(task["id"])] != []
    assert agentic.answer(agentic.gates(task["id"])[0].id, approve=True).state == "approved"
    assert agentic.wait_for_workflow(task["id"]).status == "done"


def test_research_docs_and_plans_name_their_files(agentic, connected, project):
    connected.outside.search.results = [connected.outside.web.page("/sdk", article("WAL", CHECKPOINT, FILLER))]
    steps = [{"key": "a", "title": "Look", "commands": ["echo seen"]}]

    research, docs = agentic.research("WAL checkpoint"), agentic.docs("next-auth")
    plan = agentic.plan(f"Add it\n{script(['say', json.dumps({'tasks': steps})])}", repository=project.id)
    rehearsal, run = agentic.run_plan(plan.id), agentic.run_plan(plan.id, allow_run=True)

    assert (CHECKPOINT in research.report_path.read_text(), "30 days" in docs.markdown_path.read_text()) == (True, True)
    assert ([each.records[0].output.strip() for each in (rehearsal, run)], plan.steps[0].title) == (
        ["", "seen"],
        "Look",
    )
    paths = [value for each in (research, docs, plan, run) for value in vars(each).values() if isinstance(value, Path)]
    assert (len(paths) >= 9, all(each.exists() for each in paths)) == (True, True)
    assert agentic.task(agentic.accept_plan(plan.id).steps[0].task_id).title == "Look"


def test_refusals_and_time_limits_raise(agentic, project):
    run = agentic.start_run(project.task()["id"], script(["hang"]))

    with pytest.raises(TimeoutError):
        agentic.wait_for_run(run.id, timeout=0)
    with pytest.raises(Failure, match="There is no task 999999"):
        agentic.task(999999)
    with pytest.raises(Unreachable):
        Agentic(autostart=False).tasks()
    agentic.cancel_run(run.id)
    assert agentic.wait_for_run(run.id).status == "cancelled"
