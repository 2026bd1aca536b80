"""With the real server and the real command."""

import json
import lzma
import signal
import sqlite3
import subprocess
import sys
import threading
import zipfile
from contextlib import closing

import pytest

from tests.agentic_site.import_export.stored_home import HOMES, TITLE, row_counts
from tests.support.server import eventually

# Dies when Django has applied the migration, and has not yet noted that.
KILLED_UPGRADE = """
import os
from django.db.migrations.executor import MigrationExecutor
from agentic_site.server.prepare import prepare
MigrationExecutor.record_migration = lambda *arguments: os.kill(os.getpid(), 9)
prepare()
"""


def unpacked(stored, to):
    to.parent.mkdir(exist_ok=True)
    to.write_bytes(lzma.decompress(stored.read_bytes()))
    return to


@pytest.fixture
def stopped(sqlite_server):
    unpacked(max(HOMES.glob("*.xz")), sqlite_server.data / "agentic.sqlite3")
    return sqlite_server


@pytest.mark.parametrize("stored", sorted(HOMES.glob("*.xz")), ids=lambda path: path.name)
def test_a_data_folder_of_each_version_opens_whole(sqlite_server, stored):
    before = row_counts(database := unpacked(stored, sqlite_server.data / "agentic.sqlite3"))

    server = sqlite_server.start("--no-worker")

    after = row_counts(database)
    assert {name: count for name, count in before.items() if after.get(name, 0) < count} == {}
    task = server.get("/tasks/1")
    assert (task["title"], task["description"], task["checks"][0]["command"]) == (
        TITLE,
        "Prices are in cents.",
        "make test",
    )
    assert server.get("/search?q=mojibake")[0]["title"] == "修复登录页面的乱码 🐛"
    assert server.http.get("/api/export").json()["tables"]["agents.Entry"] != []
    pages = json.loads(stored.with_name(stored.name.replace(".sqlite3.xz", ".json")).read_text())["pages"]
    assert [page for page in pages if server.http.get(page).status_code != 200] == []


def test_a_large_import_runs_by_itself_and_the_commands_follow_it(server, tmp_path):
    sheet = "Title,Status,Description\n" + "".join(f"Imported {n},done,{'word ' * 2000}\n" for n in range(12))

    record = server.json("import", "-", stdin=sheet)

    assert (record["state"], record["counts"]["tasks"]) == ("done", 12)
    assert server.cli("export", "--as", "csv").stdout.count('"Imported ') == 12
    assert server.json("export", tmp_path / "all.md")["tasks"] == (tmp_path / "all.md").read_text().count("\n## #")
    assert "Undid the import" in server.cli("imports", "undo", record["id"], "--format", "text").stdout
    failed = server.cli("import", "-", stdin="Title,Due\nOne,01/02/2027\n")
    assert (failed.returncode, failed.stderr[:30]) == (1, "input, row 2: “01/02/2027” may")


def test_a_backup_made_during_writes_is_of_one_moment_and_has_no_token(server, tmp_path):
    task, is_over = server.post("/tasks", title="Busy", status="done"), threading.Event()

    def write():
        while not is_over.is_set():
            server.post(f"/tasks/{task['id']}/comments", text="More")

    (writer := threading.Thread(target=write)).start()
    try:
        eventually(lambda: server.get(f"/tasks/{task['id']}/comments"))
        made = server.json("backup", tmp_path)
    finally:
        is_over.set()
        writer.join()

    archive = zipfile.ZipFile(made["path"])
    assert {"token", "secret-key", "server.json"} & set(archive.namelist()) == set()
    with closing(sqlite3.connect(archive.extract("agentic.sqlite3", tmp_path))) as copy:
        [(comments, events)] = copy.execute(
            """SELECT (SELECT COUNT(*) FROM tasks_comment WHERE task_id = :id), COUNT(*) FROM tasks_event
               WHERE task_id = :id AND type = 'comment_added'""",
            task,
        )
    assert comments == events > 0
    assert "stop it first" in server.cli("restore", made["path"]).stderr


def test_a_restore_goes_back_keeps_what_it_replaced_and_starts_no_old_work(stopped):
    (note := stopped.data / "extensions/mine.py").parent.mkdir()
    note.write_text("then")
    backup = stopped.json("backup")["path"]
    note.write_text("now")
    stopped.sql("UPDATE tasks_task SET title = 'Later' WHERE id = 1")
    stopped.sql("UPDATE sqlite_sequence SET seq = 500 WHERE name = 'tasks_task'")

    restored = stopped.json("restore", backup)

    assert (stopped.sql("SELECT title FROM tasks_task WHERE id = 1"), note.read_text()) == ([(TITLE,)], "then")
    assert stopped.sql("SELECT seq FROM sqlite_sequence WHERE name = 'tasks_task'") == [(500,)]
    assert stopped.sql("SELECT id FROM agents_run WHERE status IN ('queued', 'running')") == []
    earlier = zipfile.ZipFile(restored["before"])
    assert (b"Later" in earlier.read("agentic.sqlite3"), earlier.read("extensions/mine.py")) == (True, b"now")


@pytest.mark.slow
def test_a_newer_or_damaged_backup_or_a_busy_database_changes_nothing(stopped, tmp_path):
    good, newer = (unpacked(max(HOMES.glob("*.xz")), tmp_path / name) for name in ("good", "newer"))
    with closing(sqlite3.connect(newer)) as database, database:
        database.execute("INSERT INTO django_migrations (app, name, applied) VALUES ('tasks', '9999_x', '2030-01-01')")
    (cut := tmp_path / "cut").write_bytes(good.read_bytes()[:200_000])
    stopped.sql("UPDATE tasks_task SET title = 'Later' WHERE id = 1")

    assert "A newer Agentic made" in stopped.cli("restore", newer).stderr
    assert "is damaged" in stopped.cli("restore", cut).stderr
    with closing(sqlite3.connect(stopped.data / "agentic.sqlite3")) as worker:
        worker.execute("PRAGMA journal_mode=WAL")
        worker.execute("SELECT * FROM tasks_task").fetchall()
        assert "has the database open" in stopped.cli("restore", good).stderr
    assert stopped.sql("SELECT title FROM tasks_task WHERE id = 1") == [("Later",)]


def test_a_restore_replaces_a_damaged_database(stopped, tmp_path):
    backup = (stopped.data / "agentic.sqlite3").rename(tmp_path / "bare.sqlite3")
    (stopped.data / "agentic.sqlite3").write_text("Not a database, " * 100)

    assert stopped.json("restore", backup)["before"].endswith(".damaged")
    assert stopped.sql("SELECT title FROM tasks_task WHERE id = 1") == [(TITLE,)]


@pytest.mark.slow
def test_an_upgrade_that_is_killed_changes_nothing_and_succeeds_next_time(stopped):
    def upgrade(*arguments):
        env = stopped.env | {"DJANGO_SETTINGS_MODULE": "agentic_site.settings"}
        return subprocess.run([sys.executable, *arguments], env=env, cwd=stopped.home, timeout=120).returncode

    stopped.sql("DROP TABLE access_device")
    stopped.sql("DELETE FROM django_migrations WHERE app = 'access'")
    before = stopped.sql("SELECT * FROM sqlite_master")

    assert upgrade("-c", KILLED_UPGRADE) == -signal.SIGKILL
    assert stopped.sql("SELECT * FROM sqlite_master") == before
    assert upgrade("-m", "agentic_site.server.prepare") == 0
    assert stopped.sql("SELECT (SELECT COUNT(*) FROM access_device), title FROM tasks_task WHERE id = 1") == [
        (0, TITLE)
    ]


def test_a_slash_names_a_new_folder_and_a_backup_replaces_no_other_archive(server, tmp_path):
    with zipfile.ZipFile(photos := tmp_path / "photos.zip", "w") as archive:
        archive.writestr("a.jpg", "A photo")

    assert "is no backup" in server.http.post("/api/backups", json={"path": str(photos)}).text
    made = server.post("/backups", path=f"{tmp_path}/new/")["path"]
    assert made.startswith(f"{tmp_path}/new/agentic-")
    assert server.post("/backups", path=made)["path"] == made
    assert server.json("export", f"{tmp_path}/other/")["path"] == f"{tmp_path}/other/agentic.json"
    assert "no export as .xlsx" in server.cli("export", tmp_path / "tasks.xlsx").stderr
