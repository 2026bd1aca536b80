"""Keeps base branches fetched. A fetch moves one remote-tracking branch, and nothing else of the user's."""

import contextlib
import time
import zlib

from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from agents.options import FETCH_INTERVAL
from agents.worktrees.bases import Base
from agents.worktrees.models import BaseFetch, Worktree
from tasks.lib.background import enqueue_long
from tasks.lib.branches import HEADS, REMOTES, Branches
from tasks.lib.errors import Refused
from tasks.lib.git_fetch import FetchTimedOut, fetch_ref
from tasks.lib.locks import locked_if_free
from tasks.lib.text import storable
from tasks.models import Repository
from tasks.models.task import is_in_flight
from tasks.services.repositories import present_remote
from tasks.services.timeline import record

# In seconds, how long a fetch is waited for: before a prompt, when a person or a job asked for it, and by nobody.
BRIEF, PATIENT, UNHURRIED = 1.5, 20, 120


def refresh(base: Base, seconds: float) -> Base:
    """Fetch the base unless the setting says not to, and return it as it is then."""
    return fetch(base, seconds) if FETCH_INTERVAL.get() else base


def fetch(base: Base, seconds: float = PATIENT) -> Base:
    """Fetch the base, and return it as it is then. A failure is stored and not raised, so that the work goes on."""
    if not base.remote and present_remote(base.repository):  # The remote was added since the repository was.
        base = Base.named(base.repository, base.branch)
    if not (base.remote and base.branch):
        return base
    try:
        fetch_branch(base.repository, base.remote, base.source, base.branch, seconds)
        error = ""
    except Refused as cause:
        error = storable(str(cause))
        if isinstance(cause, FetchTimedOut) and seconds <= BRIEF:
            enqueue_long(fetch_unhurried, base.repository.pk, base.branch)
    now = Base.named(base.repository, base.branch)
    _store(base, error, has_moved=now.remote_tip != base.remote_tip)
    return now


def fetch_branch(repository: Repository, remote: str, source: str, branch: str, seconds: float = PATIENT) -> None:
    """Fetch a branch into `refs/remotes`. Fetches of one repository take turns, as git fails one that loses a race."""
    deadline = time.monotonic() + seconds
    while (left := deadline - time.monotonic()) > 0:
        with locked_if_free(f"fetch-{repository.pk}") as is_ours:
            if is_ours:
                fetch_ref(repository.path, source, HEADS + branch, f"{REMOTES}{remote}/{branch}", left)
                return
        time.sleep(0.02)
    raise FetchTimedOut


def fetch_unhurried(repository_id: int, name: str) -> None:
    """Fetch the base called `name` in the background, unless that is under way."""
    with locked_if_free(f"fetch-unhurried-{repository_id}-{zlib.crc32(name.encode())}") as is_ours:
        if is_ours and (repository := Repository.objects.filter(pk=repository_id).first()):
            with contextlib.suppress(Refused):  # Its tasks say that it was moved or deleted.
                branches = Branches(repository.path)
                branch = branches.branch_named(name) or branches.branch_named(repository.default_branch)
                fetch(Base.named(repository, branch, branches), UNHURRIED)


def bases_of_open_work() -> set[tuple[int, str]]:
    """Return the bases that open tasks build on, each as its repository's id and its name."""
    own = Worktree.objects.active().filter(is_in_flight("task"), is_side=False, is_untrusted=False)
    return set(own.order_by().values_list("repository", "base").distinct())


def last_fetch(base: Base) -> BaseFetch | None:
    return BaseFetch.objects.filter(repository=base.repository, branch=base.branch).first()


def staleness(base: Base) -> str:
    """Return a sentence on how old our view of the remote is, if the last fetch failed."""
    return last.staleness if (last := last_fetch(base)) else ""


@transaction.atomic
def _store(base: Base, error: str, has_moved: bool) -> None:
    last = last_fetch(base) or BaseFetch(repository=base.repository, branch=base.branch)
    is_news = has_moved or bool(error) != bool(last.error)
    last.remote, last.error, last.tried_at = base.remote, error, timezone.now()
    last.fetched_at = last.fetched_at if error else last.tried_at
    last.save()
    if is_news:
        message = _("Could not fetch %(name)s of %(repository)s") if error else _("Fetched %(name)s of %(repository)s")
        facts = {"name": base.remote_name, "repository": base.repository}
        record("base_fetched", message % facts, repository_id=base.repository.pk, error=error)
