"""`agentic info`: what this installation would use. It changes nothing that is stored."""

from importlib.metadata import version

from django.conf import settings
from django.db import DatabaseError

from agentic_site.config import home
from agentic_site.database.configuration import name_of
from agentic_site.server.prepare import check_options
from agents.harnesses.models import Harness
from agents.job_queue.models import Worker
from agents.options import WORKTREE_ROOT
from agents.runs.models import Run


def describe_installation() -> dict[str, object]:
    check_options()
    server = home.running_server()
    info: dict[str, object] = {
        "version": version("agentic"),
        "data_dir": str(settings.DATA_DIR),
        "database": name_of(settings.DATABASES["default"]),
        "worktree_root": str(WORKTREE_ROOT.get()),
        "server": server and server["url"],
    }
    try:
        return info | {
            "workers": Worker.objects.alive().count(),
            "queue": {"queued": Run.objects.queued().count(), "running": Run.objects.running().count()},
            "harnesses": {harness.pk: harness.program or "not installed" for harness in Harness.objects.all()},
        }
    except DatabaseError:
        return info | {"note": "The database is not ready; “agentic serve” sets it up."}
