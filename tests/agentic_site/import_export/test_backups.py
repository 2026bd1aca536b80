"""What a backup holds, the daily one, and bringing work back."""

import os
import re
import shlex
import shutil
import sqlite3
import time
import zipfile
from contextlib import closing
from datetime import timedelta
from pathlib import Path

import pytest
from django.utils import timezone
from django_q.models import OrmQ

from agentic_site.import_export import backup_contents, backups, daily_backups
from agentic_site.notifications.detector import notice
from agentic_site.server import housekeeping
from agents.worktrees.models import Worktree
from agents.worktrees.services import scratch_folder
from tasks.lib.errors import Invalid
from tasks.models import Task
from tests.agentic_site.import_export.stored_home import HOMES, TITLE, row_counts
from tests.agentic_site.import_export.test_served import unpacked
from tests.agents.worktrees.test_worktrees import everything_in, leave_work_in, remove
from tests.support.postgres import IS_CHOSEN
from tests.support.repositories import commit, git, make_repository, write
from tests.support.server import eventually

pytestmark = pytest.mark.skipif(IS_CHOSEN, reason="They use the SQLite file.")
DAY = 24 * 3600
SAVED = {"artifacts", "attachments", "checkpoints", "extensions", "themes", "worktrees", "tabsplit"}


@pytest.fixture
def data(db, settings, tmp_path, monkeypatch):
    """A data folder with a database file of its own, whose worktrees are behind a link, as in a new `~/.agentic`."""
    settings.DATA_DIR = folder = tmp_path / "data"
    database = unpacked(max(HOMES.glob("*.xz")), folder / "agentic.sqlite3")
    monkeypatch.setattr(backups, "_live", lambda: database)
    (root := Path(settings.ENVIRONMENT["AGENTIC_WORKTREE_ROOT"])).mkdir()
    (folder / "worktrees").symlink_to(root)
    return folder


@pytest.fixture
def worktree(data, api, task):
    return api.post(f"/tasks/{task['id']}/worktrees").json()


@pytest.fixture
def backup(tmp_path):
    return lambda: backups.back_up(str(tmp_path / "elsewhere.zip"))


def lose_everything(data):
    shutil.rmtree((data / "worktrees").resolve())
    shutil.rmtree(data)
    data.mkdir()


def names_in(made):
    with zipfile.ZipFile(made["path"]) as archive:
        return archive.namelist()


def damage(database):
    """In the middle, where starting does not read."""
    with closing(sqlite3.connect(database)) as opened:
        [(page,)] = opened.execute("SELECT rootpage FROM sqlite_master WHERE name = 'tasks_comment'")
    with database.open("r+b") as file:
        file.seek((page - 1) * 4096)
        file.write(b"\xff" * 4096)


def next_day():
    for path in backups.kept():
        os.utime(path, (moment := path.stat().st_mtime - DAY, moment))
        if backups.kind_of(path) == "daily":
            path.rename(path.with_name(f"daily-{moment}.zip"))
    daily_backups.back_up_if_due()


def failures(api):
    return [each["reason"] for each in api.get("/inbox").json()["suggestions"] if each["kind"] == "failed_backup"]


def test_each_folder_that_the_source_names_is_either_saved_or_left_out_for_a_reason(data, settings, backup):
    packages = ("agentic_site", "agents", "items", "reviews", "stack", "tasks")
    source = "".join(path.read_text() for name in packages for path in (settings.ROOT / name).rglob("*.py"))
    named = set(re.findall(r'DATA_DIR\)? / "([^"/]+)', source))
    in_root = set(re.findall(r'WORKTREE_ROOT\.get\(\) / "([^"/]+)', source))
    assert len(named) > 15
    assert named - SAVED - backup_contents.LEFT_OUT.keys() == set()
    assert in_root - backup_contents.LEFT_OUT_OF_WORKTREE_ROOT.keys() == set()

    for name in {*named, *SAVED, "of a later version", *(f"worktrees/{each}" for each in in_root)} - {".env"}:
        write(data, {f"{name}/file": "Text"})

    saved = {name.removesuffix("/file") for name in names_in(backup()) if name.endswith("/file")}
    assert saved == {*SAVED, "of a later version"}


@pytest.mark.parametrize("is_record_pruned", [False, True])
def test_all_work_comes_back_after_the_data_folder_is_lost(data, checkout, worktree, make, backup, is_record_pruned):
    leave_work_in(folder := Path(worktree["path"]))
    scratch = Path(scratch_folder(Task.objects.get(pk=make("No repository"))))
    write(scratch, {"report.md": "Findings", os.fsdecode(b"caf\xe9.txt"): "Latin-1"})
    write(data, {"checkpoints/sha1/objects/ab/cdef": "An object"})
    (data / "checkpoints/sha1/refs").mkdir()
    before = everything_in(folder)
    write(folder, {"node_modules/left-pad/index.js": "", "env/pyvenv.cfg": ""})
    os.mkfifo(scratch / "pipe")
    made = backup()
    assert [name for name in names_in(made) if re.search("node_modules|pyvenv|committed.txt|pipe", name)] == []
    lose_everything(data)
    if is_record_pruned:
        git(checkout, "worktree", "prune")
        git(checkout, "gc", "--prune=now")

    assert backups.restore(made["path"])["notes"] == []

    assert (data / "worktrees").resolve() == folder.parents[1]
    assert [(scratch / name).read_text() for name in ("report.md", os.fsdecode(b"caf\xe9.txt"))] == [
        "Findings",
        "Latin-1",
    ]
    assert git(scratch, "fsck") == ""
    assert (data / "checkpoints/sha1/objects/ab/cdef").exists()
    assert (data / "checkpoints/sha1/refs").is_dir()
    if is_record_pruned:  # The index went with it.
        git(folder, "update-index", "--cacheinfo", f"100644,{staged_blob(folder)},app.py")
    assert everything_in(folder) == before


def staged_blob(folder):
    (file := folder.parent / "staged").write_text("staged")
    return git(folder, "hash-object", "-w", str(file))


def test_a_restore_overwrites_no_newer_work_and_follows_no_link(data, worktree, make, backup, tmp_path):
    scratch, folder = Path(scratch_folder(Task.objects.get(pk=make()))), Path(worktree["path"])
    write(scratch, {"report.md": "Then", "deleted.md": "Then", "notes/a.md": "Then"})
    write(folder, {"draft.txt": "Then"})
    made = backup()
    write(scratch, {"report.md": "Now"})
    (scratch / "deleted.md").unlink()
    shutil.rmtree(scratch / "notes")
    (outside := tmp_path / "outside").mkdir()
    (scratch / "notes").symlink_to(outside)
    (folder / "draft.txt").unlink()
    commit(folder, {"final.txt": "Now"})

    [note] = backups.restore(made["path"])["notes"]

    assert [(scratch / name).read_text() for name in ("report.md", "deleted.md")] == ["Now", "Then"]
    assert (os.listdir(outside), git(folder, "status", "--short")) == ([], "")
    assert [str(each) in note for each in (scratch / "report.md", folder)] == [True, True]


def test_in_another_home_the_files_come_back_and_the_first_home_is_left_alone(
    data, settings, checkout, worktree, backup, tmp_path, monkeypatch
):
    write(folder := Path(worktree["path"]), {"draft.txt": "Draft"})
    write(chat := Path(scratch_folder(None)), {"report.md": "Findings"})
    with closing(sqlite3.connect(data / "agentic.sqlite3")) as database, database:
        database.execute("UPDATE agents_session SET cwd = ?, worktree_id = NULL", [str(chat)])
    made, known = backup(), git(checkout, "worktree", "list")
    (other := tmp_path / "other").mkdir()
    settings.DATA_DIR, settings.ENVIRONMENT = other, {"AGENTIC_WORKTREE_ROOT": str(root := other / "worktrees")}
    monkeypatch.setattr(backups, "_live", lambda: other / "agentic.sqlite3")

    [note] = backups.restore(made["path"])["notes"]

    assert os.listdir(copy := root / folder.relative_to(folder.parents[1])) == ["draft.txt"]
    assert (str(copy) in note, git(checkout, "worktree", "list")) == (True, known)
    with closing(sqlite3.connect(other / "agentic.sqlite3")) as database:
        [(cwd,)] = database.execute("SELECT DISTINCT cwd FROM agents_session")
    assert (Path(cwd).is_relative_to(root), Path(cwd, "report.md").read_text()) == (True, "Findings")


def test_large_ignored_output_is_named_and_only_copies_in_it_or_in_the_trash_are_saved(data, api, worktree, backup):
    make_repository((folder := Path(worktree["path"])) / ".env" / "mine")
    (folder / ".env" / "build.bin").write_bytes(bytes(backup_contents.MOST_IGNORED_BYTES + 1))

    made = backup()

    assert made["left_out"] == [str(folder / ".env")]
    assert {name.partition("/.env/")[2].partition("/")[0] for name in names_in(made)} == {"", "mine"}
    remove(api, worktree)
    assert [name for name in names_in(backup()) if name.endswith("/files/.env/mine/.git/HEAD")] != []
    shutil.rmtree(Path(Worktree.objects.get().trash_path, "files/.env/mine"))
    assert [name for name in names_in(backup()) if ".trash" in name] == []


def test_an_archive_cannot_write_outside_the_data_folder(data, backup, tmp_path):
    with zipfile.ZipFile((made := backup())["path"], "a") as archive:
        archive.writestr("../../escaped", "Text")

    with pytest.raises(Invalid, match="leads outside"):
        backups.restore(made["path"])
    assert not (tmp_path / "escaped").exists()


def test_a_backup_that_the_first_release_made_restores_whole(data):
    stored = row_counts(data / "agentic.sqlite3")
    lose_everything(data)

    assert backups.restore(str(HOMES / "0.1.0-backup.zip"))["notes"] == []

    stopped = {"agents_worker", "notifications_delivery"}
    assert {name for name, count in row_counts(data / "agentic.sqlite3").items() if count != stored[name]} <= stopped
    assert (os.access(data / "extensions/mine.py", os.X_OK), (data / "attachments/1/notes.txt").read_text()) == (
        True,
        "notes\n",
    )


def test_one_is_made_each_day_from_when_there_is_something_to_lose(data, make, monkeypatch):
    now = [timezone.now()]
    monkeypatch.setattr(time, "monotonic", lambda: now[0].timestamp())
    monkeypatch.setattr(timezone, "now", lambda: now[0])
    monkeypatch.setattr(housekeeping, "_offered_at", {})
    job = ("daily", "agentic_site.import_export.back_up")

    def is_offered(**later):
        OrmQ.objects.all().delete()
        now[0] += timedelta(**later)
        housekeeping.offer_daily_jobs()
        return [each.args() for each in OrmQ.objects.all()].count(job) == 1

    assert not is_offered(seconds=31)
    make()
    assert [is_offered(seconds=31), is_offered(seconds=31), is_offered(hours=1)] == [True, False, True]
    housekeeping.run_job(*job)
    os.utime(*backups.kept("daily"), (now[0].timestamp(),) * 2)
    assert not daily_backups.is_due()
    assert is_offered(days=3)


def test_the_last_five_are_kept_and_all_that_a_person_made(data, api, make, settings):
    make()
    mine = [backups.back_up()["name"], backups.back_up(str(data / "backups/daily-mine.zip"))["name"]]
    for _day in range(7):
        for path in backups.kept():
            os.utime(path, (moment := path.stat().st_mtime - DAY, moment))
        daily_backups.back_up_if_due()

    listed = api.get("/backups").json()
    assert ([each["kind"] for each in listed[:5]], {each["name"] for each in listed[5:]}) == (["daily"] * 5, set(mine))
    settings.ENVIRONMENT["AGENTIC_DAILY_BACKUPS"] = "0"
    next_day()
    assert len(backups.kept()) == 7


def test_a_damaged_database_replaces_no_good_backup_and_the_person_is_told(data, api, owner, make, settings):
    settings.ENVIRONMENT["AGENTIC_DAILY_BACKUPS"] = "1"
    make()
    next_day()
    intact = (data / "agentic.sqlite3").read_bytes()
    damage(data / "agentic.sqlite3")

    next_day()
    notice()

    [good], [reason] = backups.kept(), failures(api)
    assert reason.startswith("The database is damaged")
    assert shlex.split(reason.rpartition(": ")[2])[2] == str(good)
    assert "The database is damaged" in owner.get("/export").text
    assert "The daily backup failed" in api.get("/notifications").text
    (data / "agentic.sqlite3").write_bytes(intact)
    owner.post("/export")
    assert failures(api) == []


def test_the_backups_of_a_lost_database_outlast_those_of_the_new_one(data, make, settings, monkeypatch):
    settings.ENVIRONMENT["AGENTIC_DAILY_BACKUPS"] = "1"
    make()
    next_day()
    monkeypatch.setattr(daily_backups, "_identity", lambda: "A later one")

    for _day in range(3):
        next_day()

    assert [daily_backups._daily_of(path) == "A later one" for path in backups.kept()] == [True, False]


def test_a_daily_backup_does_not_fill_the_disk(data, api, make, monkeypatch):
    make()
    monkeypatch.setattr(daily_backups, "KEEP_FREE_BYTES", shutil.disk_usage(data).total)

    next_day()

    assert ("too little room" in failures(api)[0], backups.kept()) == (True, [])


def test_with_a_corrupt_database_serve_names_the_command_that_brings_it_back(sqlite_server):
    database = unpacked(max(HOMES.glob("*.xz")), sqlite_server.data / "agentic.sqlite3")
    (sqlite_server.data / "backups").mkdir()
    shutil.copy(HOMES / "0.1.0-backup.zip", sqlite_server.data / "backups/daily-1.zip")
    (sqlite_server.data / "backups/daily-2.zip").write_text("Cut short")
    database.write_text("Not a database, " * 100)

    refusal = sqlite_server.cli("serve", "--port", "0")

    assert refusal.returncode == 1
    sqlite_server.json(*shlex.split(refusal.stderr.rpartition("run: agentic ")[2]))
    assert sqlite_server.sql("SELECT title FROM tasks_task WHERE id = 1") == [(TITLE,)]


@pytest.mark.slow
def test_an_agent_s_report_is_in_the_first_daily_backup_and_its_turn_can_be_undone_after_a_restore(sqlite_server):
    (server := sqlite_server).start().add_scripted_agent(id="scripted", is_default=True)
    tasks = [server.post("/tasks", title="No repository"), server.new_task()]
    runs = [server.ended(server.prompt(task, ["write", "report.md", "Findings"])) for task in tasks]
    [daily] = eventually(lambda: server.get("/backups"))
    assert server.json("backup", "--list")[0]["kind"] == "daily"
    server.stop()
    damage(server.data / "agentic.sqlite3")
    server.start("--no-worker").stop()
    assert re.search(f"is damaged .*{daily['name']}", server.log.read_text())
    (server.data / "agentic.sqlite3").unlink()
    server.start("--no-worker").stop()
    assert re.search(f"missing or empty.*{daily['name']}", server.log.read_text())
    saved = shutil.move(daily["path"], server.home)
    lose_everything(server.data)

    server.json("restore", saved)

    server.start()
    for task, run in zip(tasks, runs, strict=True):
        assert Path(run["cwd"], "report.md").read_text() == "Findings"
        first = server.get(f"/tasks/{task['id']}/checkpoints")[-1]
        server.post(f"/checkpoints/{first['id']}/restore")
        assert not Path(run["cwd"], "report.md").exists()
