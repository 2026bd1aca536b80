"""The stored rows as plain JSON values, all of one moment, with secrets masked."""

import base64
import re
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from typing import Any

from django.apps import apps
from django.conf import settings
from django.db import connection

from agentic_site.exchange.tables import Row, all_rows, exported_fields, put_to_rest, without_pass
from agents.models import Harness
from items.net import credentials
from tasks.models import Task

MASK = "[secret]"
SECRET_NAME = re.compile(r"KEY|TOKEN|SECRET|PASSWORD|COOKIE|CREDENTIAL", re.IGNORECASE)
SHORTEST_SECRET = 12
LOGIN_IN_URL = re.compile(r"(?<=://)[^/@\s]+@")


@contextmanager
def one_moment() -> Iterator[None]:
    """Reads that see no later write. Unlike `atomic`, it keeps no writer waiting."""
    with connection.cursor() as cursor:
        cursor.execute("SAVEPOINT export")
        try:
            yield
        finally:
            cursor.execute("RELEASE export")


class Rows:
    def __init__(self) -> None:
        named = [settings.ENVIRONMENT, *Harness.objects.values_list("env", flat=True)]
        secrets = {text for each in named for name, text in each.items() if _is_secret(name, text)}
        secrets |= {settings.OWNER_TOKEN, settings.SECRET_KEY}
        self._secrets = sorted((each for each in secrets if len(each) >= SHORTEST_SECRET), key=len, reverse=True)
        self._open_task_ids = set(Task.with_deleted.filter(resolution="").values_list("pk", flat=True))

    def __call__(self, label: str) -> Iterator[Row]:
        model = apps.get_registered_model(*label.split("."))
        rows = all_rows(model)
        if label == "tasks.Event":  # These are about imports and workers, which are left out.
            rows = rows.exclude(type__startswith="import_").exclude(type__startswith="worker_")
        for stored in rows.values(*(field.attname for field in exported_fields(model))).iterator(500):
            row = put_to_rest(model, {name: self._plain(value) for name, value in stored.items()})
            if label == "tasks.Repository" and row["remote_url"].startswith("http"):
                row["remote_url"] = LOGIN_IN_URL.sub("", row["remote_url"])
            yield without_pass(row, self._open_task_ids) if label == "tasks.Check" else row

    def _plain(self, value: Any) -> Any:
        if isinstance(value, str):
            for secret in self._secrets if len(value) >= SHORTEST_SECRET else ():
                value = value.replace(secret, MASK)
            return value
        if value is None or isinstance(value, int | float):
            return value
        if isinstance(value, list):
            return [self._plain(each) for each in value]
        if isinstance(value, dict):
            return {name: self._plain(each) for name, each in value.items()}
        if isinstance(value, bytes | memoryview):
            content = bytes(value)
            for secret in self._secrets:
                content = content.replace(secret.encode(), MASK.encode())
            return base64.b64encode(content).decode()
        return time_text(value) if isinstance(value, datetime) else str(value)


def time_text(time: datetime) -> str:
    return time.isoformat().replace("+00:00", "Z")


def _is_secret(name: str, text: str) -> bool:
    """By its name. A path only says where one is."""
    return name in credentials.VARIABLES or bool(SECRET_NAME.search(name) and not text.startswith(("/", "~")))
