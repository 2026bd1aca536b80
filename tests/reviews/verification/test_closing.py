"""Every way to Done follows one rule, and a repository's default checks count from a task's creation."""

from importlib import import_module
from types import SimpleNamespace

import pytest
from django.apps import apps
from django.db import connection
from django.test.utils import CaptureQueriesContext

from reviews.verification.models import Rules
from tasks.models import Check, Task
from tasks.services.checks import store_outcome
from tasks.services.status import miscounted_task_ids
from tests.support.admin_forms import ShownForm
from tests.support.projects import Project
from tests.support.repositories import make_repository, write


@pytest.fixture
def shop(api, repository):
    api.patch(f"/repositories/{repository['id']}/rules", commands=["make test"])
    return repository["id"]


@pytest.fixture
def other(api, tmp_path):
    return api.post("/repositories", path=str(make_repository(tmp_path / "other"))).json()["id"]


@pytest.fixture
def commands(api):
    return lambda pk: [each["command"] for each in api.task(pk)["checks"]]


def on_page(path, **fields):
    def send(owner, api, pk, force):
        return owner.post(path.format(pk), {"ids": [pk], **fields, **({"force": "true"} if force else {})})

    return send


def by_admin_action(owner, api, pk, force):
    action = {"action": "force_done" if force else "mark_done", "_selected_action": [pk]}
    return owner.post("/admin/tasks/task/", action, follow=True)


def by_admin_form(owner, api, pk, force):
    return ShownForm(owner, f"/admin/tasks/task/{pk}/change/").save(resolution="done", force="true" if force else None)


WAYS = {
    "status": lambda owner, api, pk, force: api.patch(f"/tasks/{pk}", status="Done", force=force),
    "batch": lambda owner, api, pk, force: api.post("/tasks/batch", ids=[pk], status="done", force=force),
    "pop": lambda owner, api, pk, force: api.post("/stack/pop", force=force),
    "picker, board and inbox": on_page("/task/{}/update", status="done"),
    "batch on the page": on_page("/task/batch", status="done"),
    "admin action": by_admin_action,
    "admin form": by_admin_form,
}


@pytest.mark.parametrize("way", WAYS)
def test_a_person_is_asked_and_a_forced_close_is_on_the_timeline(api, owner, make, shop, way):
    pk = make(repository_ids=[shop])
    before = api.task(pk)

    assert "make test" in WAYS[way](owner, api, pk, force=False).text
    assert api.task(pk) == before

    WAYS[way](owner, api, pk, force=True)
    after = api.task(pk)
    assert (after["status"], after["timeline"][0]["data_json"]["unmet_checks"]) == ("done", ["make test"])
    assert after["timeline"][0]["message"] == "Set the status to Done, with 1 of 1 checks unmet"


@pytest.mark.parametrize("way", WAYS)
def test_a_pass_that_has_just_gone_stale_does_not_count(api, owner, shop, branch_off, way):
    task = branch_off()
    store_outcome(Check.objects.get(), True, "Passed on other files.")

    WAYS[way](owner, api, task["id"], force=False)

    assert (api.task(task["id"])["met_count"], Task.objects.get().resolution) == (0, "")


@pytest.mark.parametrize("way", WAYS)
def test_nobody_is_asked_when_all_checks_are_met(api, owner, make, way):
    pk = make(checks=[{"text": "It holds"}])
    api.post(f"/checks/{api.task(pk)['checks'][0]['id']}/tick")

    WAYS[way](owner, api, pk, force=False)

    assert api.task(pk)["timeline"][0]["message"] == "Set the status to Done"


def test_a_batch_names_every_task_with_unmet_checks_and_closes_none(api, make, shop):
    ids = [make(repository_ids=[shop]), make(), make(checks=[{"text": "It holds"}])]

    refusal = api.post("/tasks/batch", ids=ids, status="done")

    assert refusal.status_code == 409
    assert [(each["task_id"], each["text"]) for each in refusal.json()["unmet_checks"]] == [
        (ids[0], "make test"),
        (ids[2], "It holds"),
    ]
    assert api.ids("/tasks?status=done") == []


def test_done_cannot_be_reached_at_creation_with_the_link_or_by_way_of_cancelled(api, make, shop):
    unlinked, cancelled = make(), make(repository_ids=[shop], status="cancelled")

    assert api.post("/tasks", title="Old", repository_ids=[shop], status="done").status_code == 409
    assert api.patch(f"/tasks/{unlinked}", repository_ids=[shop], status="done").status_code == 409
    assert api.patch(f"/tasks/{cancelled}", status="done").status_code == 409
    assert api.ids("/tasks?status=done") == []
    assert api.post("/tasks", title="Old", repository_ids=[shop], status="done", force=True).json()["status"] == "done"


@pytest.mark.parametrize("by_group", [False, True])
def test_an_agent_can_neither_force_nor_shed_the_checks(api, agent_api, make, shop, other, commands, by_group):
    group = api.post("/groups", name="All", repository_ids=[shop]).json()["id"]
    place = {"repository_ids": [other], "group_id": group} if by_group else {"repository_ids": [other, shop]}
    pk, shed = make(**place), {"repository_ids": [other], "group_id": None}

    refusals = [
        agent_api.patch(f"/tasks/{pk}", status="done"),
        agent_api.patch(f"/tasks/{pk}", status="done", force=True),
        agent_api.post("/tasks/batch", ids=[pk], status="done", force=True),
        agent_api.post("/stack/pop", force=True),
        agent_api.post("/tasks", title="Done already", status="done", force=True, **place),
        agent_api.patch(f"/tasks/{pk}", **shed),
        agent_api.patch(f"/tasks/{pk}", status="done", **shed),
        agent_api.delete(f"/checks/{api.task(pk)['checks'][0]['id']}"),
    ]

    assert [each.status_code for each in refusals] == [403] * len(refusals)
    assert (api.ids("/tasks?status=done"), commands(pk)) == ([], ["make test"])


def test_defaults_follow_links_groups_rules_and_reopening(api, make, shop, other, commands):
    group = api.post("/groups", name="All", repository_ids=[other]).json()["id"]
    linked, grouped = make(), make(group_id=group)
    closed, deleted = make(repository_ids=[other], status="done"), make(repository_ids=[other])
    api.delete(f"/tasks/{deleted}")

    api.patch(f"/tasks/{linked}", repository_ids=[shop])
    assert commands(linked) == commands(make(parent_id=linked)) == ["make test"]
    api.patch(f"/repositories/{other}/rules", commands=["make lint"])
    assert (commands(grouped), commands(closed)) == (["make lint"], [])
    api.patch(f"/groups/{group}", repository_ids=[shop])
    assert commands(grouped) == ["make test"]
    api.patch(f"/tasks/{closed}", status="open")
    api.post(f"/tasks/{deleted}/restore")
    assert commands(closed) == commands(deleted) == ["make lint"]
    api.delete(f"/groups/{group}")
    api.delete(f"/repositories/{other}")
    assert commands(grouped) == commands(closed) == []
    assert miscounted_task_ids() == []


def test_a_task_that_needs_no_code_is_freed_by_a_person_and_undo_brings_the_check_back_once(api, make, shop, commands):
    unlinked, relieved = make(repository_ids=[shop]), make(repository_ids=[shop])

    snapshot = api.post("/tasks/batch", ids=[unlinked], repository_ids=[]).json()
    assert commands(unlinked) == []
    api.post(f"/history/{snapshot['id']}/restore")
    assert [(each["command"], each["is_default"]) for each in api.task(unlinked)["checks"]] == [("make test", True)]

    api.delete(f"/checks/{api.task(relieved)['checks'][0]['id']}")
    assert api.patch(f"/tasks/{relieved}", status="done").json()["status"] == "done"


def test_defaults_are_neither_searched_nor_taken_for_the_task_s_own_criteria(api, shop):
    task = api.post("/tasks", title="Round the prices", repository_ids=[shop]).json()

    assert any("It has no criterion" in each for each in task["advice"])
    assert api.ids("/tasks?q=make") == []


def test_imported_open_tasks_get_the_defaults(api, shop, commands, tmp_path):
    write(tmp_path, {"todo.md": "- [ ] To do\n- [x] Finished\n"})

    api.post("/imports", path=str(tmp_path / "todo.md"), repository_id=shop)

    found = {each["title"]: commands(each["id"]) for each in api.get("/tasks").json()}
    assert found == {"To do": ["make test"], "Finished": []}


def test_the_number_of_queries_grows_with_neither_checks_nor_tasks(api, make, shop):
    def queries(action):
        with CaptureQueriesContext(connection) as captured:
            action()
        return len(captured)

    def save(name):
        return api.patch(f"/repositories/{shop}/rules", commands=[f"{name} {number}" for number in range(8)])

    make(repository_ids=[shop])
    creating, saving = queries(lambda: make(repository_ids=[shop])), queries(lambda: save("few"))
    assert [queries(lambda: make(repository_ids=[shop])) for _ in range(4)] == [creating] * 4
    assert queries(lambda: save("many")) == saving


def test_the_migration_gives_released_open_tasks_their_defaults(api, make, repository, other, commands):
    place = [repository["id"]]
    group = api.post("/groups", name="All", repository_ids=place).json()["id"]
    linked, grouped, relieved = make(repository_ids=place), make(group_id=group), make(repository_ids=place)
    closed, elsewhere = make(repository_ids=place, status="done"), make(repository_ids=[other])
    ticked = make(repository_ids=place, checks=[{"text": "It holds"}])
    api.post(f"/checks/{api.task(ticked)['checks'][0]['id']}/tick")
    options = {"make test": {"paths": ["web/"], "retries": 2}}
    Rules.objects.create(repository_id=place[0], checks="# Ours\nmake test\n", options=options)
    removed = {"text": "make test", "command": "make test", "is_default": True, "removed_at": "2026-01-01T00:00Z"}
    Check.objects.create(task_id=relieved, repository_id=place[0], **removed)

    migration = import_module("reviews.migrations.0004_default_checks_of_open_tasks")
    migration.add_default_checks(apps, SimpleNamespace(connection=connection))

    assert [commands(pk) for pk in (linked, grouped, relieved, closed, elsewhere)] == [["make test"]] * 2 + [[]] * 3
    assert [(each["paths"], each["retries"]) for each in api.task(linked)["checks"]] == [(["web/"], 2)]
    assert (api.task(ticked)["status"], miscounted_task_ids()) == ("in_review", [])


def test_a_repository_in_which_the_task_has_no_work_does_not_hold_it_up(server):
    project, untouched = Project(server, checks=["true"]), Project(server, checks=["false"])
    task = project.task({"menu.txt": "Tea\n"}, repository_ids=[project.id, untouched.id])

    assert project.verify(task)["status"] == "succeeded"
    assert project.status(task) == "in_review"
    assert "has no work in" in project.checks(task)[1]["evidence"]

    server.post(f"/tasks/{task['id']}/worktrees", repository_id=untouched.id)
    assert server.http.patch(f"/api/tasks/{task['id']}", json={"status": "done"}).status_code == 409
