"""`agentic backup`, `restore` and `database move`. They need no server, since they matter most when none starts."""

# ruff: noqa: PLC0415 - models can be imported only after django.setup()
import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO

import django
from django.conf import settings
from django.db import DatabaseError

from agentic_site.client.http import Failure
from agentic_site.config import home
from agentic_site.database import configuration
from agentic_site.server.serve import claim_folder
from tasks.lib.errors import Refused
from tasks.lib.json_types import JsonObject


def set_up_django() -> None:
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "agentic_site.settings")
    django.setup()


def make_backup(path: str) -> JsonObject:
    with _as_the_owner():
        from agentic_site.import_export import backups

        made = backups.back_up(path)
    return {"path": made["path"], "size": made["size"], "left_out": made["left_out"]}


def list_backups() -> list[dict[str, object]]:
    with _as_the_owner():
        from agentic_site.import_export import backups

        return [
            {**each, "created_at": each["created_at"].isoformat()} for each in map(backups.describe, backups.kept())
        ]


def restore_backup(path: str) -> dict[str, object]:
    with _as_the_owner(), _alone():
        from agentic_site.import_export import backups

        return backups.restore(path)


def move_database(url: str) -> dict[str, object]:
    with _as_the_owner(), _alone():
        from agentic_site.server.move_database import move_to_postgres

        return move_to_postgres(url or settings.ENVIRONMENT.get(configuration.VARIABLE, ""))


def _alone() -> IO[str]:
    if server := home.running_server():
        raise Failure(f"Agentic is running (process {server['pid']}); stop it first.")
    return claim_folder(settings.DATA_DIR)


@contextmanager
def _as_the_owner() -> Iterator[None]:
    if os.environ.get("AGENTIC_ACTOR") == "agent":
        raise Failure("Only a person can back up, restore or move the database.")
    set_up_django()
    try:
        yield
    except Refused as refusal:
        raise Failure(str(refusal)) from None
    except DatabaseError as error:
        raise Failure(f"The database cannot be used: {str(error).splitlines()[0]}") from None
