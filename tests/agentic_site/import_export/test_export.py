import csv
import io
import json
import re
import zipfile
from contextlib import contextmanager

import pytest
from django.apps import apps
from django.db import transaction

from agentic_site.import_export import tables
from agentic_site.import_export.imports import services
from agents.harnesses.models import Harness
from agents.processes.models import Process
from agents.runs.models import Run
from agents.schedules.models import Schedule, ScheduleRun
from agents.workflows.models import Enrollment
from agents.worktrees.models import Recipe, Worktree
from items.models import Item
from items.services.items import add_item
from tasks.models import Check, Override, Repository, Task
from tasks.services import timeline
from tests.agentic_site.import_export.conftest import SAMPLES
from tests.agentic_site.pages.test_pages import fill
from tests.factories import RunFactory
from tests.support.postgres import free_unused_ids
from tests.support.repositories import git

AWKWARD = "  Indented\n\n---\nid: 7\n\n```\n=1+1 \u2028 \x85 😀\ttab  \n"
# Fields whose names speak of commands or secrets, and why each may be exported and imported as it is.
HARMLESS = {
    "agents.Process.command": "it has ended, and is only shown",
    "agents.Process.arguments": "the same",
    "agents.Run.prompt": "the same",
    "agents.Run.permissions": "the same",
    "agents.Enrollment.permissions": "the same",
    "agents.Autopilot.permissions": "the same",
    "agents.Worktree.needs_setup": "it is removed",
}


@contextmanager
def another_home():
    """All that is stored within is gone afterwards, and its ids are free again."""
    before = transaction.savepoint()  # Not `atomic`, in which git may not run.
    yield
    transaction.savepoint_rollback(before)
    free_unused_ids()


@pytest.fixture
def at_once(monkeypatch):
    """Another process would not see this test's transaction."""
    monkeypatch.setattr(services, "BYTES_AT_ONCE", 10**9)


def work(exchange, api, checkout):
    repository = api.post("/repositories", path=str(checkout)).json()
    exchange.bring(SAMPLES / "backlog-md")
    checks = [{"text": "Tests", "command": "make test\nmake lint"}, {"text": "no", "kind": "fix"}]
    more = {"description": AWKWARD, "summary": "So far\nso good", "next_steps": [{"text": "Go"}], "tags": ["B", "a"]}
    more |= {
        "metadata": {"on": "2027-01-01", "n": [1, None, {"x": 1.5}]},
        "requesters": ["Zoë"],
        "deadline": "2030-01-01",
    }
    task = api.post("/tasks", title="yes: #1", checks=checks, repository_ids=[repository["id"]], **more).json()
    api.post(f"/tasks/{task['id']}/comments", text=AWKWARD)
    api.delete(f"/tasks/{exchange.tasks()['Try passkeys']['id']}")
    return Task.objects.get(pk=task["id"]), repository


def test_export_import_into_an_empty_home_and_export_again_are_equal(exchange, api, checkout, at_once):
    with another_home():
        task, repository = work(exchange, api, checkout)
        fill(task, repository["id"], 1)
        Recipe.objects.create(repository_id=repository["id"], setup="make setup")
        Override.objects.create(key="auto_approve_permissions", value="true")
        api.post("/harnesses", id="own", name="Own", command="own-agent", is_default=True)
        api.patch("/harnesses/pi", command="other-pi", sandbox="wrapper jail", state_paths="~/.ssh")
        statuses, first = dict(Task.objects.values_list("pk", "status")), exchange.export()

    timeline.record("worker_started", "A worker started")
    record = exchange.bring(exchange.file("all.json", first))

    assert dict(Task.objects.values_list("pk", "status")) == statuses
    assert api.ids("/search?q=Indented", "kind") != []
    for harmful in (
        *(Check.objects.exclude(command=""), Recipe.objects, Override.objects, Enrollment.objects.active()),
        *(Schedule.objects.filter(enabled=True), Harness.objects.filter(command__in=["own-agent", "other-pi"])),
        Harness.objects.exclude(sandbox="", state_paths=""),
        *(Run.objects.active(), Process.objects.active(), Worktree.objects.active()),
    ):
        assert not harmful.exists()
    assert api.post(f"/imports/{record['id']}/accept").json()["waiting"] == 0
    assert exchange.export().decode().split("\n") == first.decode().split("\n")
    assert exchange.bring(exchange.folder / "all.json")["counts"]["tasks"] == 0

    api.post(f"/imports/{record['id']}/undo")
    assert [api.get(path).json() for path in ("/tasks", "/items", "/people", "/repositories", "/schedules")] == [[]] * 5
    assert exchange.bring(exchange.folder / "all.json")["counts"]["tasks"] == len(statuses)


def test_an_imported_item_reads_no_file_of_this_machine_until_it_is_accepted(exchange, api):
    with another_home():
        add_item(str(exchange.file("notes.txt", "Private")), fetch=False)
        exported = exchange.export()

    record = exchange.bring(exchange.file("all.json", exported))

    assert Item.objects.get().is_content_pasted
    assert "notes.txt" in api.ids(f"/imports/{record['id']}/commands", "text")[0]


def test_a_home_that_is_not_empty_takes_the_tasks_under_new_ids(exchange, api, checkout, make):
    with another_home():
        work(exchange, api, checkout)
        statuses, exported = {title: each["status"] for title, each in exchange.tasks().items()}, exchange.export()
    make("Mine")

    record = exchange.bring(exchange.file("all.json", exported))

    assert {title: each["status"] for title, each in exchange.tasks().items()} == statuses | {"Mine": "open"}
    assert ("takes only the tasks" in record["notes"][0], record["waiting"]) == (True, 1)
    assert exchange.bring(exchange.folder / "all.json")["counts"]["tasks"] == 0


def test_importing_this_home_s_export_reports_only_the_task_that_has_changed(exchange, api, checkout, at_once):
    work(exchange, api, checkout)
    exported = exchange.file("all.json", exchange.export())
    api.patch("/tasks/2", title="Renamed since")

    assert [note.partition(":")[0] for note in exchange.bring(exported)["notes"][1:]] == ["all.json, #2"]


@pytest.mark.parametrize(
    ("table", "change", "words"),
    [
        ("tasks.Dependency", {"before_id": 99}, "row 1 of tasks.Dependency: Its before 99 is not there."),
        ("tasks.Task", {"parent_id": 1}, "cycle: #1 → #1"),
        ("tasks.Task", {"created_at": "once"}, "row 1 of tasks.Task: Its “created_at” is missing or of the wrong"),
        ("tasks.Task", {"priority": "soon"}, "'soon' is not a valid choice"),
        ("tasks.Tag", {"key": "backend"}, "contradict each other"),
    ],
)
def test_a_damaged_export_adds_nothing(exchange, table, change, words):
    with another_home():
        exchange.bring(SAMPLES / "beads")
        document = json.loads(exchange.export())
    empty = exchange.export()
    document["tables"][table][0] |= change

    assert words in exchange.attempt(exchange.file("all.json", json.dumps(document)))["error"]
    assert exchange.export() == empty


def test_one_file_a_task_imports_into_an_empty_home_and_exports_the_same(exchange, api, checkout, tmp_path):
    def written(name):
        assert api.post("/export", kind="files", path=str(tmp_path / name)).json()["tasks"] == 8
        return {path.name: path.read_text() for path in (tmp_path / name).iterdir()}

    with another_home():
        work(exchange, api, checkout)
        first = written("first")
        api.patch("/tasks/2", title="Renamed since")
        again = exchange.bring(tmp_path / "first")
        assert (again["counts"]["tasks"], [note[:22] for note in again["notes"]]) == (0, ["2.md: It is here as #2"])

    api.post(f"/imports/{exchange.bring(tmp_path / 'first')['id']}/accept")

    assert written("second") == first
    assert exchange.tasks()["yes: #1"]["description"] == AWKWARD.rstrip()
    assert zipfile.ZipFile(io.BytesIO(exchange.export("files"))).read("tasks/1.md").decode() == first["1.md"]


def test_exporting_to_a_folder_again_touches_only_this_home_s_changed_tasks(exchange, api, make, tmp_path):
    def export():
        return api.post("/export", kind="files", path=str(tmp_path / "tasks")).json()

    renamed, deleted, _same = make("One"), make("Two"), make("Three")
    export()
    other = exchange.file("tasks/4.md", "---\nagentic: 1\ntitle: Of another home\n---\n")
    api.patch(f"/tasks/{renamed}", title="Renamed")
    api.delete(f"/tasks/{deleted}")

    assert export().items() >= {"tasks": 2, "written": 1, "removed": 1}.items()
    make("Four")
    assert "would be overwritten" in export()["detail"]
    assert "Of another home" in other.read_text()


def test_exporting_to_a_folder_again_keeps_and_names_the_files_edited_by_hand(api, make, tmp_path):
    def export():
        return api.post("/export", kind="files", path=str(tmp_path)).json()

    edited, deleted, caught_up, checked_out = ids = [make(title) for title in ("One", "Two", "Three", "Four")]
    export()
    files = [tmp_path / f"{pk}.md" for pk in ids]
    for file in files[:3]:
        file.write_text(file.read_text() + "\nMine\n")
    files[3].write_bytes(b"\xef\xbb\xbf" + files[3].read_bytes().replace(b"\n", b"\r\n"))
    mine = [file.read_text() for file in files[:2]]
    api.patch(f"/tasks/{caught_up}", description="Mine")
    for pk in (edited, checked_out):
        api.patch(f"/tasks/{pk}", title="Renamed")
    api.delete(f"/tasks/{deleted}")

    assert export().items() >= {"written": 2, "removed": 0, "edited": [file.name for file in files[:2]]}.items()
    assert [file.read_text() for file in files[:2]] == mine
    assert "Renamed" in files[3].read_text()
    files[0].unlink()
    assert export().items() >= {"written": 1, "edited": [files[1].name]}.items()


def test_a_file_written_by_hand_and_imported_does_not_stop_the_next_export(exchange, api):
    file = exchange.file("tasks/40.md", text := "---\ntitle: By hand\n---\n")
    exchange.bring(file.parent)

    assert api.post("/export", kind="files", path=str(file.parent)).json()["edited"] == ["40.md"]
    assert file.read_text() == text


@pytest.mark.parametrize("kind", ["json", "markdown", "csv", "files"])
def test_an_export_replaces_an_earlier_one_and_no_other_file(exchange, api, make, tmp_path, kind):
    make("One")
    with zipfile.ZipFile(tmp_path / "photos.zip", "w") as archive:
        archive.writestr("a.jpg", "A photo")
    for path in (tmp_path / "photos.zip", exchange.file("todo.zip", "- [ ] Mine")):
        before = path.read_bytes()
        assert "is no export of Agentic" in api.post("/export", kind=kind, path=str(path)).json()["detail"]
        assert path.read_bytes() == before

    assert [api.post("/export", kind=kind, path=f"{tmp_path}/own.zip").json()["tasks"] for _ in range(2)] == [1, 1]


def test_no_cell_of_the_csv_is_a_formula_and_it_imports_as_it_was(exchange, api, make):
    titles = ["=1+1", "+a", "-a", "@a", "'=quoted", "'plain", "a;=b"]
    with another_home():
        for title in titles:
            make(title, description=f" \t{title}", before_ids=api.ids("/tasks")[:2], checks=[{"text": title}])
        exported = exchange.export("csv")
        assert exchange.bring(exchange.file("a.csv", exported))["counts"]["tasks"] == 0

    cells = [cell for row in csv.reader(io.StringIO(exported.decode("utf-8-sig"))) for cell in row]
    assert [cell for cell in cells if re.match(r"\s*[=+\-@]", cell)] == []
    assert exchange.bring(exchange.folder / "a.csv")["counts"]["dependencies"] == 11
    assert list(exchange.tasks()) == list(Check.objects.values_list("text", flat=True)) == titles


def test_markdown_is_for_reading_and_can_be_narrowed_to_a_repository(exchange, api, make, repository):
    make("Elsewhere")
    make("<b>Bold</b>", description="# Mine", checks=[{"text": "A"}], repository_ids=[repository["id"]])

    text = exchange.export("markdown", f"&repository_id={repository['id']}").decode()

    assert text.partition("# Tasks\n\n")[2] == (
        "## #2 \\<b\\>Bold\\</b\\>\n\n- **Status**: Open\n- **Priority**: Medium\n\n"
        "### Description\n\n> # Mine\n\n### Checks\n\n- [ ] A\n"
    )
    assert "exported for reading" in exchange.attempt(exchange.file("a.md", text))["error"]


@pytest.mark.parametrize("kind", ["json", "markdown", "csv"])
def test_no_secret_is_exported_even_where_it_was_echoed(exchange, api, make, settings, repository, kind):
    settings.ENVIRONMENT["GH_TOKEN"] = "from-the-environment"
    env = {"API_KEY": "from-the-harness ", "OTHER": "never-echoed", "DB": "postgres://me:of-the-database@db/shop"}
    api.patch("/harnesses/pi", env=env)
    Process.objects.create(time_limit=60, env={"STRIPE_KEY": "from-a-process"})
    git(repository["path"], "remote", "add", "origin", "https://me:in-the-remote@example.com/a.git")
    git(repository["path"], "remote", "add", "fork", f"https://{'t' * 40}@example.com/b.git")
    Repository.objects.create(name="gone", path="/gone")
    echo = f"from-the-environment from-the-harness {settings.OWNER_TOKEN} in-the-remote of-the-database"
    echo += f" from-a-process {'t' * 40}"
    RunFactory(task_id=make(description=echo, metadata={"from-the-harness": 1}), task=Task.objects.get(), prompt=echo)

    text = exchange.export(kind).decode()

    assert [word for word in (*echo.split(), "never-echoed") if word in text] == []
    assert "[secret] [secret] [secret]" in text


def test_the_runs_of_schedules_keep_the_name_that_released_exports_give_them(exchange, api):
    with another_home():
        schedule = api.post("/schedules", name="Backup", schedule="0 3 * * *", command="true").json()
        ScheduleRun.objects.create(schedule_id=schedule["id"], error="No folder")
        exported = exchange.export()
    assert [row["error"] for row in json.loads(exported)["tables"]["agents.Firing"]] == ["No folder"]

    record = exchange.bring(exchange.file("all.json", exported))
    assert ScheduleRun.objects.get().error == "No folder"

    assert api.post(f"/imports/{record['id']}/undo").json()["state"] == "undone"


def test_every_model_is_exported_or_left_out_for_a_reason(exchange):
    exported = json.loads(exchange.export())["tables"].keys()
    models = [model._meta for model in apps.get_models(include_auto_created=True)]

    for model in models:
        assert (tables.export_name(model.model) in exported) != bool(
            tables.LEFT_OUT.get(model.label) or tables.LEFT_OUT.get(model.app_label)
        )
    named = {*tables.LEFT_OUT, *tables.FIELDS_LEFT_OUT, *tables.HELD_FIELDS, *tables.HELD_ROWS}
    assert named - {name for model in models for name in (model.label, model.app_label)} == set()


def test_no_exported_row_refers_to_one_that_is_left_out_or_held():
    present = {model for model in tables.exported_models() if model._meta.label not in tables.HELD_ROWS}
    fields = [field for model in tables.exported_models() for field in tables.exported_fields(model)]

    assert [str(field) for field in fields if field.is_relation and field.related_model not in present] == []


def test_a_field_that_sounds_like_a_command_or_a_secret_has_been_decided_on():
    sounds = re.compile(
        r"command|^env|^arg|setup|(?<!de)script|prompt$|permissions|sandbox|token$|secret|password|cookie"
    )
    found = {
        str(field)
        for model in tables.exported_models()
        for field in tables.exported_fields(model)
        if sounds.search(field.name)
        and model._meta.label not in tables.HELD_ROWS
        and field.name not in tables.HELD_FIELDS.get(model._meta.label, ())
    }

    assert found == HARMLESS.keys()
