"""What is particular to a home on PostgreSQL. `make test-postgres` runs all other tests on it too."""

import json
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from itertools import islice

import pytest

from agentic_site.config.environment import StartupError
from agentic_site.database.configuration import name_of, postgres
from tests.agentic_site.import_export.stored_home import HOMES
from tests.agentic_site.import_export.test_served import unpacked
from tests.support.postgres import PASSWORD, shared_postgres
from tests.support.server import Server, eventually


def test_a_url_gives_its_parts_and_its_name_has_no_password():
    database = postgres("postgresql://me:p%40ss@db.example:6543/work?sslmode=require&connect_timeout=9")

    assert [database[each] for each in ("USER", "PASSWORD", "NAME")] == ["me", "p@ss", "work"]
    assert (database["OPTIONS"]["sslmode"], database["OPTIONS"]["connect_timeout"]) == ("require", "9")
    assert name_of(database) == "postgresql://db.example:6543/work"


@pytest.mark.parametrize(
    "url", ["mysql://me:hunter2@db/work", "postgresql://me:hunter2@db", "postgresql://me:hunter2%@db/x"]
)
def test_a_bad_url_is_refused_without_repeating_it(url):
    with pytest.raises(StartupError, match="must look like") as refusal:
        postgres(url)

    assert "hunter2" not in str(refusal.value)


@pytest.fixture
def moved(tmp_path):
    """A home with a row in every table, moved from SQLite. `before` is what the API said there."""
    database = shared_postgres()
    name = database.new_database()
    with Server(tmp_path, postgres=False) as server:
        unpacked(max(HOMES.glob("*.xz")), server.data / "agentic.sqlite3")
        server.start("--no-worker")
        server.post("/tasks", title="Zero\u200b Übersicht", metadata={"zebra": 1, "ant": {"b": None, "a": "007"}})
        assert "stop it first" in server.cli("database", "move", database.url(name)).stderr
        server.before = everything(server)
        server.stop()
        assert "agentic database move" in server.cli("serve", env={"AGENTIC_DATABASE_URL": database.url(name)}).stderr
        server.report = server.json("database", "move", database.url(name))
        server.postgres, server.database = database, name
        yield server.start("--no-worker")


def everything(server):
    exported = json.loads(server.http.get("/api/export").text, object_pairs_hook=list)
    searches = [
        sorted(map(str, server.get(f"/search?q={words}"))) for words in ("bersich", "caf", "m", "%22the+caf%22")
    ]
    return [pair for pair in exported if pair[0] != "exported_at"], server.get("/tasks?limit=1000"), searches


@pytest.mark.slow
def test_a_move_keeps_every_row_in_its_order_and_leaves_the_file_among_the_backups(moved):
    assert everything(moved) == moved.before
    assert all(moved.before[2][:3])
    assert (moved.report["rows"] > 200, (moved.data / "agentic.sqlite3").exists()) == (True, False)
    with closing(sqlite3.connect(moved.report["before"])) as file:
        assert file.execute("SELECT COUNT(*) FROM tasks_event").fetchall() == moved.sql(
            "SELECT COUNT(*) FROM tasks_event"
        )
    assert PASSWORD not in str([moved.report, moved.json("info"), moved.log.read_text()])


@pytest.mark.slow
def test_racing_writers_take_turns_and_a_stream_misses_none_across_a_lost_connection(moved):
    task = moved.post("/tasks", title="Busy")

    def comment(number):
        return moved.post(f"/tasks/{task['id']}/comments", text=f"Note {number}")

    with moved.http.stream("GET", f"/api/tasks/{task['id']}/stream") as stream, ThreadPoolExecutor(8) as pool:
        list(pool.map(comment, range(40)))
        ours = "FROM pg_stat_activity WHERE datname = current_database() AND application_name = 'agentic'"
        eventually(lambda: moved.sql(f"SELECT 1 {ours} AND query LIKE 'LISTEN%'"))
        moved.sql(f"SELECT pg_terminate_backend(pid, 5000) {ours}")
        list(pool.map(comment, range(40, 80)))
        stored = moved.sql("SELECT id FROM tasks_event WHERE task_id = ? AND type <> 'created' ORDER BY id", task["id"])
        ids = ((int(line[4:]),) for line in stream.iter_lines() if line.startswith("id: "))
        streamed = list(islice(ids, len(stored)))

    assert (streamed, len(stored)) == (stored, 80)


@pytest.mark.slow
def test_a_backup_is_a_sqlite_file_that_restores_and_no_id_is_given_out_twice(moved):
    before, backup = everything(moved), moved.json("backup")["path"]
    later = moved.post("/tasks", title="Later")
    moved.stop()

    moved.json("restore", backup)

    assert everything(moved.start("--no-worker"))[1:] == before[1:]
    assert moved.post("/tasks", title="Latest")["id"] == later["id"] + 1


@pytest.mark.slow
def test_a_backup_is_the_way_back_to_sqlite(moved):
    before, backup = everything(moved), moved.json("backup")["path"]
    moved.stop()
    (moved.data / ".env").write_text("")

    moved.json("restore", backup)

    assert everything(moved.start("--no-worker"))[1:] == before[1:]
    assert "agentic.sqlite3" in str(moved.json("info"))
