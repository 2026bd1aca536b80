"""Registers the home, stores what each host has, and drains or removes hosts."""

import time
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from django.conf import settings
from django.db import connection, transaction
from django.utils.translation import gettext as _

from agents.harnesses.models import Harness
from agents.job_queue import dispatcher
from agents.job_queue.models import Host, Worker
from agents.job_queue.this_host import name_taken, this_host
from agents.options import PROXY_URL, WORKER_CONCURRENCY
from agents.processes.models import Process
from agents.runs.models import Run
from tasks.lib import provenance
from tasks.lib.errors import Refused
from tasks.lib.options import OPTIONS
from tasks.services.timeline import record

# Leases are compared across hosts.
MOST_SECONDS_APART = 2


@dataclass
class HostLoad:
    host: Host
    slots: int
    # Runs and checks.
    running: int

    @property
    def state(self) -> str:
        if not self.slots:
            return "gone"
        return ("draining" if self.running else "drained") if self.host.is_draining else "working"


def loads_of(hosts: list[Host]) -> list[HostLoad]:
    slots = Worker.objects.alive().slots_by_host()
    jobs = (Run.objects.running(), Process.objects.running().filter(kind=Process.Kind.CHECK))
    running = Counter(name for rows in jobs for name in rows.values_list("host", flat=True))
    return [HostLoad(each, slots[each.name], running[each.name]) for each in hosts]


def clones_folder() -> Path:
    return settings.DATA_DIR / "clones"


@transaction.atomic
def register_home(mark: str, url: str) -> None:
    """Store this machine as the home. A worker beside the server has no `url`, and leaves the server's."""
    others = Host.objects.filter(name=settings.HOST_NAME, is_home=False)
    if others.alive().exists():
        raise name_taken()
    others.delete()
    variables = (each.variable for each in OPTIONS.values() if each not in (WORKER_CONCURRENCY, PROXY_URL))
    configuration = {name: settings.ENVIRONMENT[name] for name in variables if name in settings.ENVIRONMENT}
    served = {"url": url, "configuration": configuration} if url else {}
    Host.objects.update_or_create(is_home=True, defaults={"name": settings.HOST_NAME, "mark": mark, **served})


def require_same_time() -> None:
    with connection.cursor() as cursor:
        ours = time.time()
        theirs = float(cursor.execute("SELECT extract(epoch FROM clock_timestamp())").fetchone()[0])
    if not ours - MOST_SECONDS_APART < theirs < time.time() + MOST_SECONDS_APART:
        sentence = _("This host’s clock is %(seconds).0f s off the database’s; have both follow a time server.")
        raise Refused(sentence % {"seconds": abs(theirs - ours)})


def announce() -> None:
    """Store which agents and repositories this host has, and take over the home's settings."""
    own = Host.objects.filter(this_host.own_row)
    if not (host := own.defer("configuration").first()):
        this_host.join_again()
        return
    this_host.adopt_home_settings()
    harnesses = [each.pk for each in Harness.objects.defer("offers") if each.program]
    repositories = sorted(int(each.stem) for each in clones_folder().glob("[0-9]*.git"))
    if (harnesses, repositories) != (host.harnesses, host.repositories):
        own.update(harnesses=harnesses, repositories=repositories)


@transaction.atomic
def drain(host: Host, now: bool = False) -> Host:
    """Give the host no more work. With `now` its runs stop, send their work home, and go on elsewhere."""
    _set_draining(host, True, _("Draining the host %(host)s"))
    if now:
        Run.objects.running().filter(host=host.name, interrupt="").update(interrupt=Run.Interrupt.SHUTDOWN)
    return host


@transaction.atomic
def resume(host: Host) -> Host:
    _set_draining(host, False, _("The host %(host)s takes work again"))
    return host


@transaction.atomic
def remove(host: Host) -> None:
    provenance.require_person(_("Only a person can change a host."))
    (load,) = loads_of([host])
    if host.is_home or load.slots or load.running:
        raise Refused(_("Only another host whose worker has stopped can be removed."))
    record("worker_removed", _("Removed the host %(host)s") % {"host": host})
    host.delete()
    dispatcher.dispatch()


def _set_draining(host: Host, is_draining: bool, message: str) -> None:
    provenance.require_person(_("Only a person can change a host."))
    host.is_draining = is_draining
    host.save(update_fields=["is_draining"])
    record("worker_drained" if is_draining else "worker_resumed", message % {"host": host})
    dispatcher.dispatch()
