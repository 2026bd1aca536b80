"""An agent can link any repository to any task, and no sandbox sees more for it."""

import pytest

from agents.runs.trusted_repositories import trusted_repositories
from tasks.lib import provenance
from tasks.models import RepositoryGroup, Task
from tasks.services.creation import create_task
from tasks.services.tasks import set_repository_link, update_task
from tests.agents.sandbox.test_commands import project
from tests.support.repositories import make_repository, write
from tests.support.server import eventually
from tests.support.workflows import agent


@pytest.fixture
def other(api, tmp_path):
    return api.post("/repositories", path=str(make_repository(tmp_path / "other"))).json()["id"]


def seen_by(task):
    return [each.pk for each in trusted_repositories(Task.objects.get(pk=task.pk), with_group=True)]


def test_an_agent_passes_on_only_the_repositories_of_its_own_task(api, task, repository, other):
    own, group = Task.objects.get(pk=task["id"]), RepositoryGroup.objects.create(name="Both")
    group.repositories.set([repository["id"], other])
    unstarted, theirs = create_task("Not started"), create_task("Theirs", repository_ids=[other])

    with provenance.acting(provenance.Provenance("cli", "agent", task_id=own.pk, is_job=True)):
        made = [
            create_task("Linked", repository_ids=[other, repository["id"]]),
            create_task("Grouped", group_id=group.pk),
            create_task("Its own subtask", parent_id=own.pk),
            create_task("Their subtask", parent_id=theirs.pk),
        ]
        set_repository_link(unstarted, other, linked=True)
        update_task(own, group_id=group.pk)

    assert [set(seen_by(each)) for each in (*made, unstarted, own)] == [{repository["id"]}] * 3 + [
        set(),
        set(),
        {repository["id"]},
    ]
    api.post(f"/tasks/{unstarted.pk}/worktrees")
    assert seen_by(unstarted) == [other]


def test_work_in_a_repository_that_only_an_agent_named_waits_for_a_person(app):
    flows, other = project(app), project(app, {".gitignore": ".env\n"}, copy_files=".env")
    write(other.checkout, {".env": "PASSWORD=of-the-other-project"})
    task = app.post("/tasks", title="Think it over")
    link = f"agentic task update $AGENTIC_TASK_ID --repository {other.id} >/dev/null"
    turns = {"link": agent(["shell", link], next="take"), "take": agent(["shell", "ls -A"])}

    flows.start(
        "workflow", task, name=flows.define({name: step | {"permissions": "auto"} for name, step in turns.items()})
    )

    assert "An agent linked" in flows.rest(task, "parked")["reason"]
    assert "An agent linked" in flows.refusal("runs", task, prompt="Go on", new_session=True)
    assert flows.worktrees(task) == []
    flows.answer(task, "approve")
    eventually(lambda: flows.read(task)["ended_at"])
    assert ".env" in app.said(flows.runs(task)[-1])
