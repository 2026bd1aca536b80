import json
import shutil
import sqlite3
from contextlib import closing
from datetime import UTC, datetime

import pytest

from tasks.models import Dependency, Task
from tasks.services.status import miscounted_task_ids
from tests.agentic_site.import_export.conftest import SAMPLES

# Each task by the start of its title.
OCTIE = (
    {"Design": "done", "Implem": "in_progress", "Fix 登录": "blocked", "Docume": "blocked", "Add a ": "open"}
    | {"Config": "in_review"},
    {"Design Implem", "Implem Fix 登录", "Design Docume", "Implem Docume"},
    {},
)
USUAL = {"Design": "done", "Implem": "in_progress", "修复登录页面": "blocked", "Docume": "blocked"}
EDGES = {"Design Implem", "Implem 修复登录页面", "Design Docume", "Implem Docume"}
TASKWARRIOR = (USUAL | {"Rate-l": "blocked", "Config": "open", "Drop t": "cancelled"}, EDGES, {})
BEADS = (USUAL | {"Rate-l": "open", "Try pa": "blocked"}, EDGES, {"Rate-l": "Implem"})
EXPECTED = {
    "backlog-md": (
        USUAL | {"Rate-l": "open", "Drop t": "cancelled", "Set up": "done", "Try pa": "blocked"},
        EDGES,
        {"Rate-l": "Implem"},
    ),
    "backlog-md/task-list.json": (
        USUAL | {"修复登录页面": "open", "Docume": "open", "Rate-l": "open"},
        set(),
        {"Rate-l": "Implem"},
    ),
    "beads": BEADS,
    "beads/.beads/issues.jsonl": BEADS,
    "task-master": (
        USUAL | {"Write ": "open", "Rate-l": "blocked", "Drop t": "cancelled", "Try pa": "open"},
        EDGES | {"Write  Rate-l"},
        {"Write ": "Implem", "Rate-l": "Implem"},
    ),
    "taskwarrior": TASKWARRIOR,
    "taskwarrior/export.json": TASKWARRIOR,
    "octie": OCTIE,
    "octie/export.json": OCTIE,
    "octie/export.md": OCTIE,
    "autosk": (USUAL | {"Rate-l": "in_review", "Drop t": "cancelled"}, EDGES, {}),
}


@pytest.fixture(autouse=True)
def before_the_samples_stop_waiting(monkeypatch):
    monkeypatch.setattr("django.utils.timezone.now", lambda: datetime(2027, 1, 1, tzinfo=UTC))


def login_task():
    return Task.objects.get(title__startswith="Implement")


def checks_of(task):
    return [(each.kind, each.text, each.met) for each in task.checks.all()]


@pytest.mark.parametrize("sample", EXPECTED)
def test_a_sample_gives_its_tasks_statuses_and_edges_once(exchange, sample):
    exchange.bring(SAMPLES / sample)
    again = exchange.bring(SAMPLES / sample)

    statuses, edges, parents = EXPECTED[sample]
    assert sorted((task.title[:6], task.status) for task in Task.objects.all()) == sorted(statuses.items())
    assert {f"{each.before.title[:6]} {each.after.title[:6]}" for each in Dependency.objects.all()} == edges
    assert {task.title[:6]: task.parent.title[:6] for task in Task.objects.exclude(parent=None)} == parents
    assert (again["counts"]["tasks"], again["counts"]["already_here"]) == (0, len(statuses))
    assert miscounted_task_ids() == []


def test_backlog_keeps_its_sections_criteria_comments_and_dates(exchange, api):
    exchange.bring(SAMPLES / "backlog-md")

    task, design = login_task(), Task.objects.get(title__startswith="Design")
    assert task.description == (
        'Return a cookie.\n\n```python\nprint("héllo")\n```\n\n## Implementation Plan\n\n1. Write the view\n2. Test it'
    )
    assert checks_of(task) == [
        ("criterion", "Returns 200 for valid credentials", True),
        ("criterion", "Returns 401 otherwise", False),
        ("deliverable", "Tests pass", False),
    ]
    assert [each.text for each in task.comments.all()] == [
        "**@ada:**\n\nFirst line\n\nSecond paragraph — with a dash",
        "**@zoë:**\n\n¿Y el límite de intentos?",
    ]
    assert (task.priority, task.tag_names, task.created_at) == (
        "high",
        ["backend"],
        datetime(2026, 12, 31, 7, 5, tzinfo=UTC),
    )
    assert f"{task.deadline.astimezone():%F %R}" == "2027-02-01 17:00"
    assert design.metadata == {"type": "feature", "milestone": "v1.0 β", "imported_id": "TASK-1"}
    assert [each.person.handle for each in design.involvements.all()] == ["ada"]
    assert api.ids("/search?q=límite", "kind") == ["comment"]
    assert len(api.get("/stack").json()) == 5


def test_beads_keeps_other_links_and_fields_in_metadata_and_reports_a_memory(exchange):
    record = exchange.bring(SAMPLES / "beads")

    tasks = exchange.tasks()
    assert [task["priority"] for task in tasks.values()] == ["urgent", "high", "medium", "high", "low", "low"]
    assert login_task().metadata.items() >= {"area": "auth", "estimated_minutes": 120, "external_ref": "gh-12"}.items()
    assert tasks["修复登录页面的乱码 🐛"]["metadata"]["discovered-from"] == ["lan-a1b"]
    assert list(Task.objects.filter(held=True).values_list("title", flat=True)) == ["Try passkeys"]
    assert record["notes"] == ["issues.jsonl, line 7: Left out a “memory”, which is no task."]


@pytest.mark.parametrize("sample", ["octie", "octie/export.md"])
def test_octie_keeps_its_three_lists_evidence_and_reasons(exchange, sample):
    exchange.bring(SAMPLES / sample)

    task = login_task()
    assert checks_of(task)[1:] == [
        ("criterion", "Returns 401 otherwise", False),
        ("deliverable", "src/login.py", False),
        ("fix", "Cookie lacks the Secure flag (src/login.py)", False),
    ]
    assert (task.links_back.get().reason, task.metadata["related_files"]) == (
        "Needs the session table",
        ["src/login.py"],
    )
    assert task.comments.get().text == "¿Y el límite de intentos?\n\nSecond note — with a dash"
    assert task.links_back.get().before.checks.first().evidence == "ran the migration ✅"


def test_taskwarrior_s_store_and_its_export_are_the_same_tasks(exchange):
    exchange.bring(SAMPLES / "taskwarrior")
    again = exchange.bring(SAMPLES / "taskwarrior/export.json")

    assert (again["counts"]["tasks"], again["notes"]) == (0, [])
    assert 'Document "remember me" & logout [docs]' in exchange.tasks()
    assert (login_task().tag_names, login_task().deadline) == (
        ["backend", "lantern.auth"],
        datetime(2027, 2, 1, tzinfo=UTC),
    )


def test_taskwarrior_3_s_database_is_read(exchange, tmp_path):
    stored = {"description": "Water", "status": "pending", "entry": "1798700735", "tag_home": "", "dep_b": ""}
    with closing(sqlite3.connect(tmp_path / "taskchampion.sqlite3")) as database, database:
        database.execute("CREATE TABLE tasks (uuid STRING PRIMARY KEY, data STRING)")
        rows = [("a", json.dumps(stored)), ("b", json.dumps({"description": "Buy", "status": "pending"}))]
        database.executemany("INSERT INTO tasks VALUES (?, ?)", rows)

    exchange.bring(tmp_path)

    assert [(each["status"], each["tags"]) for each in exchange.tasks().values()] == [
        ("blocked", ["home"]),
        ("open", []),
    ]


def test_a_number_in_a_task_master_subtask_names_its_sibling(exchange):
    subtasks = [{"id": 1, "title": "Sibling"}, {"id": 2, "title": "Waits", "dependencies": [1]}]
    tasks = [{"id": 1, "title": "Stranger"}, {"id": 2, "title": "Parent", "subtasks": subtasks}]

    exchange.bring(exchange.file("tasks.json", json.dumps({"tasks": tasks})))

    assert Dependency.objects.get().before.title == "Sibling"


@pytest.mark.parametrize("sample", ["backlog-md", "beads", "task-master", "taskwarrior", "octie", "autosk"])
def test_a_project_that_was_moved_and_saved_on_windows_is_the_same(exchange, tmp_path, sample):
    exchange.bring(SAMPLES / sample)
    for path in shutil.copytree(SAMPLES / sample, tmp_path / "moved").rglob("*"):
        if path.is_file():
            path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n") + b"\r\n")

    again = exchange.bring(tmp_path / "moved")

    assert again["counts"]["tasks"] == 0
    assert [note for note in again["notes"] if "differs" in note] == []
