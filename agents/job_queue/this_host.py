"""How working at the home differs from working on another host. Ask `this_host`, and not the settings."""

import math
from collections.abc import Callable
from datetime import datetime

from django.conf import settings
from django.db import transaction
from django.db.models import Q
from django.utils.translation import gettext as _

from agents.guard import command
from agents.job_queue.models import Host, Job
from agents.job_queue.places import HOME
from agents.options import WORKER_CONCURRENCY
from tasks.lib.background import Hosts, enqueue
from tasks.lib.errors import Refused
from tasks.services.timeline import record

# Written by the server. It outlasts a restart of the web process, as a run does.
API_URL_FILE = "api-url"
# On another host a job ends when this share of its lease has passed, which is before the home gives it up.
CUT_OFF_SHARE = 11 / 15


class HomeHost:
    """The machine that has the server, the user's checkouts and the worktrees. It dispatches for all hosts."""

    is_home = True
    # Selects the periodic work that it does.
    role = Hosts.HOME
    # Where the dispatcher offers this host's jobs.
    place = HOME
    # Selects its row of `Host`.
    own_row = Q(is_home=True)
    # Selects the jobs whose leases it judges.
    judged_jobs = Q()
    seconds_between_lease_checks = 0.5

    def api_url(self) -> str:
        """Return the address at which a job on this host reaches the app's API."""
        url_file = settings.DATA_DIR / API_URL_FILE
        return url_file.read_text() if url_file.exists() else "http://127.0.0.1:8600"

    def slots(self) -> int:
        """Return how many runs this host takes at once."""
        return WORKER_CONCURRENCY.get()

    def adopt_home_settings(self) -> None:
        """Take over the home's variables, so that its limits and sandbox hold everywhere. This host's own win."""

    def extend_deadline(self, job: Job, heartbeat_at: datetime, lease_seconds: float) -> float:
        """Set and return the time at which a job ends itself unless it has renewed its lease. At home it never does."""
        return math.inf

    def call_at_home(self, function: Callable[[int], None], pk: int) -> None:
        """Call a function that needs the worktrees: at once at the home, and else through the home's queue."""
        function(pk)

    def join_again(self) -> None:
        """Register this host again, since it was removed while it was cut off. The home cannot be removed."""


class AwayHost(HomeHost):
    """A machine that has only a worker. Its jobs work in copies of the worktrees, and it may be cut off."""

    is_home = False
    role = Hosts.AWAY
    place = settings.HOST_NAME
    own_row = Q(name=settings.HOST_NAME)
    judged_jobs = Q(host=settings.HOST_NAME)
    seconds_between_lease_checks = 1

    def __init__(self) -> None:
        self._own_environment = dict(settings.ENVIRONMENT)

    def api_url(self) -> str:
        return home_url()

    def slots(self) -> int:
        if WORKER_CONCURRENCY.variable in self._own_environment:  # Hosts differ in size, so it wins over Settings.
            return WORKER_CONCURRENCY.parse(WORKER_CONCURRENCY.configured)
        return super().slots()

    def adopt_home_settings(self) -> None:
        settings.ENVIRONMENT = Host.objects.get(is_home=True).configuration | self._own_environment

    def extend_deadline(self, job: Job, heartbeat_at: datetime, lease_seconds: float) -> float:
        ends_at = heartbeat_at.timestamp() + lease_seconds * CUT_OFF_SHARE
        command.set_deadline(job.process_mark, ends_at)  # The guard keeps it too: a worker may hang in a query.
        return ends_at

    def call_at_home(self, function: Callable[[int], None], pk: int) -> None:
        enqueue(function, pk)

    def join_again(self) -> None:
        register_away("")


@transaction.atomic
def register_away(mark: str) -> None:
    namesakes = Host.objects.filter(name=settings.HOST_NAME)
    if namesakes.filter(is_home=True).exists() or namesakes.exclude(mark=mark).alive().exists():
        raise name_taken()
    if Host.objects.update_or_create(name=settings.HOST_NAME, defaults={"mark": mark})[1]:
        record("worker_joined", _("The host %(host)s joined") % {"host": settings.HOST_NAME})


def name_taken() -> Refused:
    sentence = _("Another host is called %(name)s; give this one a name of its own in AGENTIC_HOST_NAME.")
    return Refused(sentence % {"name": settings.HOST_NAME})


def home_url() -> str:
    """Return the address at which other hosts reach the home."""
    given = settings.ENVIRONMENT.get("AGENTIC_HOME_URL", "").strip().rstrip("/")
    return given or Host.objects.values_list("url", flat=True).get(is_home=True)


this_host = AwayHost() if settings.IS_AWAY else HomeHost()
