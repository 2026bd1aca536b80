from django.db.models import Exists, OuterRef, Q, QuerySet
from django.urls import reverse
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from agents.processes.models import Process
from agents.schedules.models import ScheduleRun
from tasks.inbox import Action, Entry, Kind


def _failed_schedules() -> QuerySet[ScheduleRun]:
    """Return each schedule's last run if it failed. A failed agent or a parked workflow has its own entry."""
    later = ScheduleRun.objects.filter(schedule=OuterRef("schedule"), pk__gt=OuterRef("pk"))
    failed = ScheduleRun.objects.filter(
        ~Q(error="") | Q(process__status=Process.Status.FAILED), schedule__removed_at=None
    )
    return failed.filter(~Exists(later.ended())).select_related("schedule", "process").defer("process__log")


def _schedule_failure(schedule_run: ScheduleRun) -> Entry:
    url, ids = reverse("schedule_run", args=[schedule_run.schedule_id]), {"schedule_id": schedule_run.schedule_id}
    again = Action(f"schedule:{schedule_run.pk}", "run_schedule", _("Run it now"), url, ids=ids)
    return Entry(None, schedule_run.cause, [again], schedule_run.get_absolute_url(), title=schedule_run.schedule.name)


Kind("failed_schedule", gettext_lazy("Failed schedules"), 31, _failed_schedules, _schedule_failure)
