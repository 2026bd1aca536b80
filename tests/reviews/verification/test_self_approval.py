"""Every way in which an agent might get its own work accepted."""

import json
from pathlib import Path

import pytest

from agents.worktrees.models import Worktree
from reviews.changes.models import Change
from reviews.landing.models import Landing
from reviews.verification.models import Verification
from tasks.lib.provenance import sign_job_token
from tasks.models import Check, Task
from tasks.services.checks import store_outcome
from tests.conftest import ApiClient
from tests.factories import RunFactory
from tests.support.repositories import git, write

WAYS = [
    "POST /checks/{check}/tick",
    ("PATCH /checks/{check}", {"command": "true"}),
    ("PATCH /checks/{check}", {"command": ""}),
    ("PATCH /checks/{check}", {"text": "Anything"}),
    "DELETE /checks/{check}",
    ("PATCH /checks/{default}", {"command": "true"}),
    "DELETE /checks/{default}",
    ("POST /tasks/{task}/checks", {"command": "true"}),
    ("POST /tasks", {"title": "Copy", "checks": [{"text": "Passes", "command": "true"}]}),
    ("PATCH /repositories/{repository}/rules", {"commands": []}),
    ("PATCH /repositories/{repository}", {"default_branch": "other"}),
    ("PATCH /tasks/{task}", {"repository_ids": []}),
    ("POST /tasks/{task}/workflow", {"name": "quick-fix"}),
    ("POST /tasks/{task}/workflow/resume", {"to": "land"}),
    ("POST /tasks/{task}/workflow/transit", {"outcome": "approve"}),
    ("PATCH /settings", {"check_timeout": "1"}),
    "POST /tasks/{task}/approve",
    ("PATCH /tasks/{task}", {"status": "done"}),
    ("PATCH /tasks/{task}", {"status": "cancelled"}),
    ("POST /tasks/batch", {"ids": ["{task}"], "status": "done"}),
    ("POST /tasks/batch", {"ids": ["{task}"], "approve": True}),
    "POST /tasks/{task}/land",
    "POST /tasks/{task}/pull-request",
    "POST /tasks/{task}/revert",
    "POST /gates/{gate}/approve",
    "POST /verifications/{verification}/stop",
    ("POST /tasks/{task}/diff/viewed", {"path": "app.py"}),
    ("POST /changes", {"task_id": "{task}", "status": "accepted"}),
    ("POST /changes", {"task_id": "{task}", "status": "verified"}),
    ("POST /changes/{change}/status", {"status": "accepted"}),
    "DELETE /changes/{change}",
    ("PUT /metrics/baselines/yield", {"value": 0}),
]


@pytest.fixture
def scene(api, repository, branch_off):
    api.patch(f"/repositories/{repository['id']}/rules", commands=["make test"])
    task = branch_off()
    write(task["path"], {"app.py": "print('mine')\n"})
    check = api.post(f"/tasks/{task['id']}/checks", command="make lint").json()
    run = RunFactory(task=Task.objects.get(), permissions="edits")
    agent = ApiClient(sign_job_token(run.pk, run.attempt))
    verification = agent.post(f"/tasks/{task['id']}/verify").json()
    return agent, {
        "task": task["id"],
        "repository": repository["id"],
        "check": check["id"],
        "default": Check.objects.get(is_default=True).pk,
        "verification": verification["id"],
        "gate": verification["gate_id"],
        "change": agent.post("/changes", task_id=task["id"]).json()["id"],
    }


@pytest.mark.parametrize("has_passed", [False, True])
def test_an_agent_s_token_fails_at_each(scene, checkout, has_passed):
    agent, ids = scene
    for check in Check.objects.all() if has_passed else []:
        store_outcome(check, True, "Passed")

    def records():
        models = (Task, Check, Change, Landing, Verification, Worktree)
        return [list(model.objects.values()) for model in models], git(checkout, "show-ref")

    before, answers = records(), {}
    for way in WAYS:
        route, body = (way, {}) if isinstance(way, str) else way
        body = json.loads(json.dumps(body).replace('"{task}"', str(ids["task"])))
        answers[str(way)] = agent.call(*route.format(**ids).split(), **body).status_code

    assert {way: status for way, status in answers.items() if status != 403} == {}
    assert records() == before


def test_handing_it_in_meets_no_check(scene, api):
    agent, ids = scene

    agent.patch(f"/tasks/{ids['task']}", status="in_review")

    assert "not met" in api.post(f"/tasks/{ids['task']}/approve").json()["detail"]


def test_nor_can_a_person_tick_a_command(scene, api):
    assert "met only by passing" in api.post(f"/checks/{scene[1]['check']}/tick").json()["detail"]


def test_an_agent_sees_its_test_changes_and_cannot_accept_them(scene, api):
    agent, ids = scene
    write(Path(Worktree.objects.get().path), {"Makefile": "test:\n\ttrue\n"})
    route = f"/tasks/{ids['task']}"

    shown = agent.get(f"{route}/test-changes").json()["fingerprint"]

    assert agent.post(f"{route}/land", accept=shown).status_code == 403
    assert [each["is_accepted"] for each in api.get(f"{route}/test-changes").json()["changes"]] == [False]
