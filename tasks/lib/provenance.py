"""Tracks who is acting and through which client, and signs the tokens that identify a run or a process."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

from django.core import signing
from django.db import models
from django.utils.translation import gettext_lazy as _

from tasks.lib.errors import Forbidden


class Client(models.TextChoices):
    WEB = "web", _("Web")
    CLI = "cli", _("CLI")
    API = "api", _("API")
    ADMIN = "admin", _("Admin")
    WORKER = "worker", _("Worker")


class Actor(models.TextChoices):
    HUMAN = "human", _("You")
    AGENT = "agent", _("Agent")
    SYSTEM = "system", _("Agentic")


@dataclass(frozen=True)
class Provenance:
    client: str = Client.WORKER
    actor: str = Actor.SYSTEM
    # Set when a run's token made the request. A process's token gives only its task.
    run_id: int | None = None
    task_id: int | None = None
    # A run's or a process's token made the request, so the caller may be in a sandbox.
    is_job: bool = False

    @property
    def is_agent(self) -> bool:
        return self.actor == Actor.AGENT


_current: ContextVar[Provenance | None] = ContextVar("provenance", default=None)


def current() -> Provenance:
    return _current.get() or Provenance()


@contextmanager
def acting(provenance: Provenance) -> Iterator[None]:
    reset = _current.set(provenance)
    try:
        yield
    finally:
        _current.reset(reset)


def require_person(refusal: str) -> None:
    if current().is_agent:
        raise Forbidden(refusal)


def is_person() -> bool:
    return current().actor == Actor.HUMAN


def sign_job_token(job_id: int, attempt: int, kind: str = "run") -> str:
    return signing.Signer(salt="run-token").sign(f"{kind}-{job_id}-{attempt}")


def read_job_token(token: str) -> tuple[str, int, int] | None:
    """Return a token's kind of job, id and attempt. The caller checks that this attempt still runs."""
    try:
        kind, job_id, attempt = signing.Signer(salt="run-token").unsign(token).split("-")
    except signing.BadSignature:
        return None
    return kind, int(job_id), int(attempt)
