"""Finds new entries in the inbox and makes notifications of them, in a thread of the web process."""

import logging
import threading
import time

from django.db import DatabaseError, connection, transaction
from django.urls import reverse
from django.utils.translation import gettext as _

from agentic_site.notifications.models import Sighting
from agentic_site.notifications.services import notify
from agents.autopilot.models import Autopilot
from agents.autopilot.selection import is_latest
from agents.schedules.models import ScheduleRun
from agents.workflows.models import Enrollment
from tasks.inbox import KINDS
from tasks.lib.language import in_chosen_language
from tasks.lib.transactions import give_back_connection
from tasks.models import Event, Gate
from tasks.overview import Overview

logger = logging.getLogger(__name__)

TOLD = (
    *("gate", "agent_question", "conflict", "approval", "finished_work", "plan", "autopilot_stopped", "review_ready"),
    *("failed_landing", "failed_verification", "failed_run", "failed_schedule", "failed_preparation"),
    *("failed_backup", "failed_ci", "ready_to_merge"),
    *("pull_request_feedback", "pull_request_conflict", "pull_request_closed"),
)
# More new entries than this, as after an import, make a single notification.
MOST_AT_ONCE = 10
BATCH = 500
LOOK_SECONDS = 1

Key = tuple[str, int]


def start() -> None:
    threading.Thread(target=_watch, name="notifier", daemon=True).start()


def notice() -> None:
    if _waiting() == _told():  # Asked first, so that most looks take no write lock.
        return
    with transaction.atomic(), in_chosen_language():
        waiting, told = _waiting(), _told()
        gone, new = sorted(told - waiting), sorted(waiting - told)
        for kind in TOLD:
            ids = [pk for name, pk in gone if name == kind]
            for start in range(0, len(ids), BATCH):
                Sighting.objects.filter(kind=kind, object_id__in=ids[start : start + BATCH]).delete()
        Sighting.objects.bulk_create((Sighting(kind=kind, object_id=pk) for kind, pk in new), BATCH)
        new = sorted(set(new) - _left_to_the_summary() - _told_of_their_schedule(new))
        if len(new) > MOST_AT_ONCE:
            labels = ", ".join(dict.fromkeys(str(KINDS[kind].label) for kind, _pk in new))
            notify("several", _("%(count)s new things need you") % {"count": len(new)}, labels, reverse("inbox"))
        else:
            for kind, pk in new:
                _tell(kind, pk)


def _left_to_the_summary() -> set[Key]:
    """Return what the autopilot's summary will tell. A question that holds up an agent is not among that."""
    if not (autopilot := Autopilot.objects.filter(owes_summary=True).first()):
        return set()
    tasks = Enrollment.objects.filter(is_latest(), autopilot__isnull=False, task__resolution="").values("task")
    gates = Gate.objects.open().filter(
        task__in=tasks, kind__in=[Gate.Kind.WORKFLOW, Gate.Kind.PARKED, Gate.Kind.BUDGET]
    )
    return {
        ("autopilot_stopped", autopilot.pk),
        *(("gate", pk) for pk in gates.values_list("pk", flat=True)),
        *(("approval", pk) for pk in tasks.values_list("task", flat=True)),
    }


def _told_of_their_schedule(new: list[Key]) -> set[Key]:
    """Return the failed runs of schedules whose run before had failed too."""
    ids = [pk for kind, pk in new if kind == "failed_run"][:BATCH]
    repeated = ScheduleRun.objects.filter(run__in=ids).repeated_agent_failures()
    return {("failed_run", pk) for pk in repeated.values_list("run", flat=True)}


def _tell(name: str, pk: int) -> None:
    kind = KINDS[name]
    entry = kind.describe(kind.rows().get(pk=pk))
    about = f"#{entry.task.pk} {entry.task.title}" if entry.task else entry.title or _("Chat")
    if name == "gate":  # The inbox has its buttons on the first screen, also on a phone.
        label, path = _("Needs you"), f"{reverse('inbox')}#inbox-gate-{pk}"
    else:
        label, path = str(kind.label), entry.url
    notify(name, f"{label}: {about}", entry.reason, path)


def _waiting() -> set[Key]:
    listed = Overview(is_whole=True).listed
    return {(kind, pk) for kind in TOLD for pk in listed.get(kind, [])}


def _told() -> set[Key]:
    return set(Sighting.objects.order_by().values_list("kind", "object_id"))


def _watch() -> None:
    seen = None
    while True:
        time.sleep(LOOK_SECONDS)
        try:
            if (position := Event.objects.newest_id()) != seen:
                notice()
                seen = position
            give_back_connection()
        except DatabaseError:  # The database is busy, full or being restarted, which others report.
            connection.close()
        except Exception:
            logger.exception("Looking for what needs you failed")
            time.sleep(60)
