import re
from pathlib import Path

from django.utils import timezone

from reviews.verification.models import Verification
from tasks.models import Task
from tests.factories import GateFactory, RunFactory
from tests.support.repositories import write


def kinds(api):
    return [(each["kind"], each["task_id"]) for each in api.get("/inbox").json()["suggestions"]]


def press(owner, kind):
    """The first button of the section."""
    section = owner.get("/inbox").text.partition(f'id="inbox-{kind}"')[2]
    form = section.partition("<form")[2].partition("</form>")[0]
    values = dict(re.findall(r'name="(\w+)" value="([^"]*)"', form))
    assert owner.post(re.search('action="([^"]+)"', form)[1], values, headers={"HX-Request": "true"}).status_code == 204


def test_what_needs_you_comes_first_and_each_button_makes_its_entry_go(items, api, owner, outside, task, make):
    api.post(f"/tasks/{task['id']}/worktrees")
    api.patch(f"/tasks/{task['id']}", status="done")
    finished, unfinished, submitted = make(), make(), make(status="in_review")
    closed = outside.github.issue(state="closed")["html_url"]
    for pk, url in ((finished, closed), (unfinished, closed), (unfinished, outside.github.pull()["html_url"])):
        items.add(url, pk)
    failed, gate = RunFactory(status="failed", error="No key", ended_at=timezone.now()), GateFactory()

    assert kinds(api) == [
        ("gate", gate.task_id),
        ("approval", submitted),
        ("failed_run", failed.task_id),
        ("close_task_finished_items", finished),
        ("remove_worktree_done_task", task["id"]),
    ]
    assert api.get("/inbox").json()["suggestions"][3]["id"] == f"close_task_finished_items:{finished}:close"
    assert '<span class="badge push">5</span>' in owner.get("/").text
    for kind in ("approval", "close_task_finished_items", "remove_worktree_done_task"):
        press(owner, kind)
    RunFactory(task=failed.task)
    assert kinds(api) == [("gate", gate.task_id)]


def test_a_failed_run_can_be_dismissed_and_brought_back_but_a_gate_cannot(api):
    run = RunFactory(task=None, status="failed")

    api.post("/inbox/dismiss", kind="failed_run", object_id=run.pk)
    assert kinds(api) == []
    api.post("/inbox/dismiss", kind="failed_run", object_id=run.pk, undo=True)
    assert kinds(api) == [("failed_run", None)]
    assert api.post("/inbox/dismiss", kind="gate", object_id=GateFactory().pk).status_code == 400


def test_finished_work_needs_you_until_something_else_tells_of_it(api, task):
    write(Path(api.post(f"/tasks/{task['id']}/worktrees").json()["path"]), {"new.txt": "1"})
    row = Task.objects.get()
    api.patch(f"/tasks/{row.pk}", status="in_progress")

    def after_a_turn(**fields):
        RunFactory(**{"task": row, "status": "succeeded", "ended_at": timezone.now(), **fields})
        return [kind for kind, _task in kinds(api)]

    assert after_a_turn() == []  # It has only talked.
    assert after_a_turn(changed_count=1) == after_a_turn() == ["finished_work"]
    Verification.objects.create(task=row, status="running")
    assert kinds(api) == []
    Verification.objects.update(status="succeeded")
    assert kinds(api) == [("finished_work", row.pk)]
    assert after_a_turn(status="running", ended_at=None) == []
    row.runs.update(status="succeeded")
    api.patch(f"/tasks/{row.pk}", status="in_review")
    assert after_a_turn() == ["approval"]
