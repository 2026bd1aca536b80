"""Reports to a monitor whether the app can work right now. Faults in its set-up are for doctor.py."""

import shutil
import time
from collections.abc import Callable
from datetime import timedelta
from typing import Any

from django.conf import settings
from django.db.models import Count, Min, Q
from django.utils import timezone
from django.utils.translation import gettext as _
from django_q.brokers import get_broker
from django_q.models import OrmQ

from agentic_site.server.doctor import FAILED, OK, WARNING, disks
from agents.job_queue.models import Worker
from agents.runs.models import Run
from tasks.models import Event

Check = dict[str, Any]
# A cluster takes each message at once, however busy it is.
STALLED_AFTER = timedelta(minutes=2)
# Other hosts' queues do not count: a host that is gone leaves messages there, and its work goes elsewhere.
OWN_QUEUES = ("jobs", "runs")


def describe_health() -> dict[str, object]:
    parts = {"database": _database, "workers": _workers, "queue": _queue, "disk": _disk}
    checks = {name: _attempt(check) for name, check in parts.items()}
    problems = " ".join(f"{name}: {each['detail']}" for name, each in checks.items() if each["status"] != OK)
    return {"status": _worst(list(checks.values())), "detail": problems or _("All is well."), "checks": checks}


def _attempt(check: Callable[[], Check]) -> Check:
    try:
        return check()
    except Exception as error:  # Each database and broker has errors of its own.
        return {"status": FAILED, "detail": settings.LOG_MASK(f"{type(error).__name__}: {error}".strip())}


def _worst(checks: list[Check]) -> str:
    return max((each["status"] for each in checks), key=[OK, WARNING, FAILED].index)


def _database() -> Check:
    began = time.monotonic()
    Event.objects.newest_id()
    return {"status": OK, "detail": _("It answers."), "milliseconds": round((time.monotonic() - began) * 1000, 1)}


def _workers() -> Check:
    slots = list(Worker.objects.alive().values_list("slots", flat=True))
    figures = {"alive": len(slots), "slots": sum(slots)}
    if not slots:
        return {"status": FAILED, "detail": _("None is alive, so nothing runs."), **figures}
    return {"status": OK, "detail": _("%(alive)s alive, with room for %(slots)s runs.") % figures, **figures}


def _queue() -> Check:
    now = timezone.now()
    figures = Run.objects.active().aggregate(
        queued=Count("pk", filter=Q(status=Run.Status.QUEUED)), running=Count("pk", filter=Q(status=Run.Status.RUNNING))
    )
    figures["messages"] = sum(get_broker(cluster).queue_size() for cluster in OWN_QUEUES)
    waited = now - (OrmQ.objects.filter(key__in=OWN_QUEUES, lock__lte=now).aggregate(since=Min("lock"))["since"] or now)
    figures["waited_seconds"] = round(waited.total_seconds())
    if waited > STALLED_AFTER:
        detail = _("A job has waited %(waited_seconds)s seconds for a worker.") % figures
        return {"status": FAILED, "detail": detail, **figures}
    return {"status": OK, "detail": _("Runs: %(running)s under way, %(queued)s waiting.") % figures, **figures}


def _disk() -> Check:
    found = list(disks())
    detail = " ".join(each["detail"] for each in found)
    return {"status": _worst(found), "detail": detail, "free_bytes": shutil.disk_usage(settings.DATA_DIR).free}
