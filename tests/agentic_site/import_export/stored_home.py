"""Builds the stored data folder of this version: `python -m tests.agentic_site.import_export.stored_home`.

Once a version is released, its file is never built again, and every later version must open it.
"""

import getpass
import json
import lzma
import os
import socket
import sqlite3
import tempfile
from contextlib import closing
from importlib.metadata import version
from pathlib import Path

HOMES = Path(__file__).with_name("homes")
TITLE = "Fix the café’s menu"


def row_counts(path):
    with closing(sqlite3.connect(path)) as database:
        tables = [name for (name,) in database.execute("SELECT name FROM sqlite_master WHERE type = 'table'")]
        ours = [name for name in tables if not name.startswith(("sqlite_", "django_", "auth_", "search_text"))]
        return {name: database.execute(f"SELECT COUNT(*) FROM {name}").fetchone()[0] for name in ours}


def build():
    os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"
    from agentic_site.server.prepare import prepare

    prepare()
    from django.conf import settings

    from agentic_site.import_export.backups import copy_database
    from agentic_site.import_export.imports.services import start_import
    from agentic_site.import_export.models import Import
    from agents.job_queue.models import Host
    from tasks.models import Repository
    from tasks.services.creation import create_task
    from tests.agentic_site.pages.test_pages import fill, lists

    Host.objects.update(name="workstation", mark="")
    repository = Repository.objects.create(name="shop", path="/projects/shop", default_branch="main")
    checks = [{"text": "Tests pass", "command": "make test"}]
    task = create_task(TITLE, description="Prices are in cents.", repository_ids=[repository.pk], checks=checks)
    fill(task, repository.pk, 2)
    record = start_import(str(Path(__file__).with_name("samples") / "beads"))
    Import.objects.filter(pk=record.pk).update(name="/projects/lantern", path="/projects/lantern")
    task.events.model.objects.filter(type="import_done").update(message="Imported 6 tasks")
    with tempfile.TemporaryDirectory() as folder:
        copy_database(copy := Path(folder, "copy"))
        with closing(sqlite3.connect(copy)) as database:
            database.execute("VACUUM")
        content = copy.read_bytes()
    private = (settings.OWNER_TOKEN, settings.SECRET_KEY, str(settings.DATA_DIR), str(settings.ROOT))
    for text in (*private, f"/home/{getpass.getuser()}", f"{socket.gethostname()}:"):
        assert text.encode() not in content, text
    HOMES.mkdir(exist_ok=True)
    (HOMES / f"{version('agentic')}.sqlite3.xz").write_bytes(lzma.compress(content))
    (HOMES / f"{version('agentic')}.json").write_text(json.dumps({"pages": lists(task)}, indent=0) + "\n")


if __name__ == "__main__":
    build()
