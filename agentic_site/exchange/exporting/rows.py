"""The stored rows as plain JSON values, all of one moment, with secrets masked."""

import base64
import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from typing import Any

from django.apps import apps
from django.conf import settings

from agentic_site.exchange.tables import Row, all_rows, exported_fields, put_to_rest, without_pass
from agents.models import Harness, Process
from items.errors import ServiceFailed
from items.net import credentials
from tasks.git import ask_git
from tasks.models import Repository, Task

MASK = "[secret]"
SECRET_NAME = re.compile(r"KEY|TOKEN|SECRET|PASSWORD|COOKIE|CREDENTIAL", re.IGNORECASE)
SHORTEST_SECRET = 12
LOGIN_IN_URL = re.compile(r"(?<=://)([^/@\s]+)@")
# Longer than a user's name, which is no secret and is also in paths.
SHORTEST_TOKEN_AS_LOGIN = 40


class Rows:
    def __init__(self) -> None:
        secrets = (each for each in _known_secrets() if len(each) >= SHORTEST_SECRET)
        self._secrets = sorted(secrets, key=lambda each: (-len(each), each))
        self._open_task_ids = set(Task.with_deleted.filter(resolution="").values_list("pk", flat=True))

    def __call__(self, label: str) -> Iterator[Row]:
        model = apps.get_registered_model(*label.split("."))
        rows = all_rows(model)
        if label == "tasks.Event":  # These are about imports and workers, which are left out.
            rows = rows.exclude(type__startswith="import_").exclude(type__startswith="worker_")
        for stored in rows.values(*(field.attname for field in exported_fields(model))).iterator(500):
            row = put_to_rest(model, {name: self._plain(value) for name, value in stored.items()})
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
            return {self._plain(name): self._plain(each) for name, each in value.items()}
        if isinstance(value, bytes | memoryview):
            content = bytes(value)
            for secret in self._secrets:
                content = content.replace(secret.encode(), MASK.encode())
            return base64.b64encode(content).decode()
        return time_text(value) if isinstance(value, datetime) else str(value)


def time_text(time: datetime) -> str:
    return time.isoformat().replace("+00:00", "Z")


def _known_secrets() -> set[str]:
    named = [settings.ENVIRONMENT]
    for model in (Harness, Process):
        named += all_rows(model).exclude(env={}).values_list("env", flat=True)
    variables = {(name, text.strip()) for each in named for name, text in each.items()}
    secrets = {text for name, text in variables if _is_secret(name, text)} | {settings.OWNER_TOKEN, settings.SECRET_KEY}
    # Agents print these, as with “git remote -v” or “env”.
    remotes = [ask_git(path, "remote", "-v") for path in all_rows(Repository).values_list("path", flat=True)]
    for url in [*remotes, *(text for _name, text in variables)]:
        secrets.update(login.partition(":")[2] for login in LOGIN_IN_URL.findall(url))
    for url in remotes:
        names = (login.partition(":")[0] for login in LOGIN_IN_URL.findall(url))
        secrets.update(name for name in names if len(name) >= SHORTEST_TOKEN_AS_LOGIN)
    with suppress(ServiceFailed):
        secrets.add(credentials.github_token())
    return secrets


def _is_secret(name: str, text: str) -> bool:
    """By its name. A path only says where one is."""
    return name in credentials.VARIABLES or bool(SECRET_NAME.search(name) and not text.startswith(("/", "~")))
