"""All or nothing, undo, and commands that wait."""

import shutil

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from agentic_site.import_export.imports import publish, tasks
from agentic_site.import_export.imports.links import in_order
from agentic_site.import_export.imports.services import start_import
from agentic_site.import_export.models import Import, Origin
from tasks.models import Check, Event, Person, Tag, Task
from tests.agentic_site.import_export.conftest import SAMPLES

BEADS = SAMPLES / "beads"
WITH_COMMAND = "---\nagentic: 1\ntitle: Ship\nchecks:\n- {text: Tests, command: make test, met: true}\n---\n"


class Killed(BaseException):
    """Nothing catches it, as nothing catches SIGKILL."""


def kill_at(monkeypatch, module, name, is_the_moment):
    real = getattr(module, name)

    def dying(*arguments):
        if is_the_moment(*arguments):
            monkeypatch.setattr(module, name, real)
            raise Killed
        return real(*arguments)

    monkeypatch.setattr(module, name, dying)


def start(path):
    with pytest.raises(Killed):
        start_import(str(path))
    return Import.objects.first().pk


def test_a_dry_run_reports_the_same_and_adds_nothing(exchange):
    preview = exchange.bring(BEADS, dry_run=True)

    assert [model.objects.count() for model in (Task, Tag, Person, Event, Origin)] == [0] * 5
    real = exchange.bring(BEADS)
    assert (preview["counts"], preview["notes"]) == (real["counts"], real["notes"])
    assert [(each["title"], each["status"]) for each in preview["sample"]] == [
        (title, each["status"]) for title, each in exchange.tasks().items()
    ]
    assert (preview["sample"][0]["people"], preview["sample"][1]["deadline"]) == ("ada", "1 Feb 2027")


def test_one_that_dies_while_staging_shows_nothing_and_leaves_nothing(exchange, api, monkeypatch):
    kill_at(monkeypatch, tasks, "insert", lambda model, *rest: model is Origin)
    pk = start(BEADS)

    assert (Task.with_deleted.count(), api.get("/tasks").json()) == (6, [])
    assert "interrupted" in api.get(f"/imports/{pk}").json()["error"]
    assert [model._base_manager.count() for model in (Task, Check, Tag, Person, Event)] == [0] * 5
    assert exchange.bring(BEADS)["counts"]["tasks"] == 6


def test_one_that_dies_while_publishing_is_completed_and_no_task_was_ready_too_early(exchange, api, monkeypatch):
    monkeypatch.setattr(publish, "batches", lambda rows, size=1: ([row] for row in rows))
    kill_at(monkeypatch, publish, "settle", lambda *ids: Task.objects.count() == 2)
    pk = start(exchange.file("a.csv", "Id,Title,Depends on\n1,Last,2\n2,Middle,3\n3,First,\n"))

    assert api.ids("/tasks/ready", "title") == ["First"]
    assert api.get(f"/imports/{pk}").json()["state"] == "done"
    assert [each["status"] for each in exchange.tasks().values()] == ["blocked", "blocked", "open"]


def test_one_that_cannot_be_published_is_undone(exchange, api, monkeypatch):
    monkeypatch.setattr(publish, "ngettext", None)

    record = exchange.attempt(BEADS)

    assert (record["state"], "undid it" in record["error"], api.get("/tasks").json()) == ("undone", True, [])


def test_undo_deletes_its_tasks_and_people_and_frees_what_waited_on_them(exchange, api, make):
    record = exchange.bring(BEADS)
    imported = exchange.tasks()["Try passkeys"]["id"]
    mine = make("Mine", before_ids=[imported])

    assert api.post(f"/imports/{record['id']}/undo").json()["state"] == "undone"

    assert (api.ids("/tasks/ready"), api.ids("/tasks"), api.get("/people").json()) == ([mine], [mine], [])
    assert api.post(f"/imports/{record['id']}/undo").status_code == 409
    assert api.post(f"/tasks/{imported}/restore").status_code == 200
    assert exchange.bring(BEADS)["counts"]["tasks"] == 5


def test_undo_keeps_a_task_that_has_a_worktree(exchange, api, repository, checkout):
    record = exchange.bring(shutil.copytree(BEADS / ".beads", checkout / ".beads").parent)
    task = exchange.tasks()["Rate-limit failed logins"]
    assert task["repository_ids"] == [repository["id"]]
    api.post(f"/tasks/{task['id']}/worktrees")

    api.post(f"/imports/{record['id']}/undo")

    assert api.task(task["id"])["worktrees"][0]["status"] == "active"


def test_undo_previews_and_keeps_the_tasks_that_were_changed_since(exchange, api, owner, make):
    titles = ["Edited", "Merged into", "Commented", "Made to wait", "Untouched", "Waited on"]
    record = exchange.bring(exchange.file("list.csv", "\n".join(["Title", *titles])))
    edited, target, commented, waiting, untouched, blocker = ids = [exchange.tasks()[each]["id"] for each in titles]
    api.patch(f"/tasks/{edited}", title="Edited by me")
    api.post(f"/tasks/{target}/merge", source_id=make("Mine", description="My own words"))
    api.post(f"/tasks/{commented}/comments", text="A thought")
    mine = make("Between", before_ids=[blocker], after_ids=[waiting])

    preview = api.get(url := f"/imports/{record['id']}/undo").json()
    page = owner.get(f"/import/{record['id']}/undo").text

    assert [[each["id"] for each in preview[key]] for key in ("kept", "deleted")] == [ids[:4], [untouched, blocker]]
    assert "2 tasks will be deleted" in page
    assert "4 tasks stay" in page
    assert api.post(url).json()["counts"]["kept"] == 4
    assert sorted(api.ids("/tasks")) == [*ids[:4], mine]
    assert exchange.bring(exchange.folder / "list.csv")["counts"]["tasks"] == 2


def test_a_task_that_was_deleted_here_does_not_come_back(exchange, api):
    exchange.bring(BEADS)
    api.delete(f"/tasks/{exchange.tasks()['Try passkeys']['id']}")

    assert exchange.bring(BEADS)["counts"]["tasks"] == 0


def test_a_command_waits_for_a_person_and_a_tick_meanwhile_does_not_count_for_it(exchange, api, agent_api):
    record = exchange.bring(exchange.file("7.md", WITH_COMMAND))
    url, check = f"/imports/{record['id']}", Check.objects.get()

    assert (check.command, check.met, api.ids(f"{url}/commands", "text")) == ("", False, ["make test"])
    assert "imported_commands" in api.get("/inbox").text
    Check.objects.update(met_at=check.created_at)
    assert agent_api.post(f"{url}/accept").status_code == 403
    assert api.post(f"{url}/accept").json()["waiting"] == 0

    assert "imported_commands" not in api.get("/inbox").text
    check.refresh_from_db()
    assert (check.command, check.met, check.task.status) == ("make test", False, "open")


def test_a_link_out_of_the_project_is_not_followed(api, tmp_path):
    (tmp_path / "project/.beads").mkdir(parents=True)
    (tmp_path / "project/.beads/issues.jsonl").symlink_to(BEADS / ".beads/issues.jsonl")

    assert "holds no tasks" in api.post("/imports", path=str(tmp_path / "project")).json()["detail"]


def test_a_folder_with_two_trackers_asks_which(api, tmp_path):
    for sample in ("beads", "octie"):
        shutil.copytree(SAMPLES / sample, tmp_path, dirs_exist_ok=True)

    assert "several trackers" in api.post("/imports", path=str(tmp_path)).json()["detail"]
    assert api.post("/imports", path=str(tmp_path / ".octie")).json()["tracker"] == "Octie"


def test_the_page_previews_an_upload_asks_about_dates_and_imports(owner):
    upload = SimpleUploadedFile("list.csv", b"Title,Due\nOne,01/02/2027\n")

    assert "The day comes first" in owner.post("/import", {"file": upload}, follow=True).text
    assert "Import 1 task" in owner.post("/import/1/confirm", {"dates": "dmy"}, follow=True).text
    assert not Task.objects.exists()
    assert "Undo the import" in owner.post("/import/2/confirm", follow=True).text
    assert Task.objects.get().deadline.month == 2


def test_a_long_chain_is_ordered_without_recursion():
    order, cycles = in_order({number: [number + 1 if number < 50_000 else 1] for number in range(1, 50_001)})

    assert (order[0], order[-1], [cycle[:2] for cycle in cycles]) == (50_000, 1, [[50_000, 1]])
