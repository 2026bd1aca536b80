"""Reads the stored rows as plain JSON values, with secrets masked."""

import base64
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime

from django.apps import apps
from django.conf import settings

from agentic_site.import_export.tables import Row, all_rows, exported_fields, put_to_rest, without_pass
from agents.harnesses.models import Harness
from agents.processes.models import Process
from items.errors import ServiceFailed
from items.net import credentials
from tasks.lib.git import ask_git
from tasks.lib.masking import Mask
from tasks.lib.secrets import logins_in, secrets_in
from tasks.models import Repository, Task


class Rows:
    def __init__(self) -> None:
        self._mask = Mask(_known_secrets())
        self._open_task_ids = set(Task.with_deleted.filter(resolution="").values_list("pk", flat=True))

    def __call__(self, label: str) -> Iterator[Row]:
        model = apps.get_registered_model(*label.split("."))
        rows = all_rows(model)
        if label == "tasks.Event":  # These are about imports and workers, which are left out.
            rows = rows.exclude(type__startswith="import_").exclude(type__startswith="worker_")
        for stored in rows.values(*(field.attname for field in exported_fields(model))).iterator(500):
            row = put_to_rest(model, {name: self._plain(value) for name, value in stored.items()})
            yield without_pass(row, self._open_task_ids) if label == "tasks.Check" else row

    def _plain(self, value: object) -> object:
        if isinstance(value, str):
            return self._mask.text(value)
        if value is None or isinstance(value, int | float):
            return value
        if isinstance(value, list):
            return [self._plain(each) for each in value]
        if isinstance(value, dict):
            return {self._plain(name): self._plain(each) for name, each in value.items()}
        if isinstance(value, bytes | memoryview):
            return base64.b64encode(self._mask.content(bytes(value))).decode()
        return time_text(value) if isinstance(value, datetime) else str(value)


def time_text(time: datetime) -> str:
    return time.isoformat().replace("+00:00", "Z")


def _known_secrets() -> set[str]:
    named = [settings.ENVIRONMENT]
    for model in (Harness, Process):
        named += all_rows(model).exclude(env={}).values_list("env", flat=True)
    secrets = secrets_in(variable for each in named for variable in each.items())
    secrets |= {str(settings.OWNER_TOKEN), settings.SECRET_KEY}
    for path in all_rows(Repository).values_list("path", flat=True):
        secrets |= logins_in(ask_git(path, "remote", "-v"))  # Agents print these.
    with suppress(ServiceFailed):
        secrets.add(credentials.github_token())
    return secrets
