"""`agentic backup` and `agentic restore`. They need no server, since they matter most when none starts."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

import django
from django.conf import settings

from agentic_site import home
from agentic_site.cli.client import Failure
from agentic_site.exchange import backups
from agentic_site.server.serve import claim_folder
from tasks.errors import Refused


def make_backup(path: str) -> dict[str, object]:
    with _as_the_owner():
        made = backups.back_up(path)
    return {name: made[name] for name in ("path", "size")}


def restore_backup(path: str) -> dict[str, object]:
    with _as_the_owner():
        if server := home.running_server():
            raise Failure(f"Agentic is running (process {server['pid']}); stop it, then restore.")
        with claim_folder(settings.DATA_DIR):
            return backups.restore(path)


@contextmanager
def _as_the_owner() -> Iterator[None]:
    if os.environ.get("AGENTIC_ACTOR") == "agent":
        raise Failure("Only a person can back up or restore.")
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "agentic_site.settings")
    django.setup()
    try:
        yield
    except Refused as refusal:
        raise Failure(str(refusal)) from None
