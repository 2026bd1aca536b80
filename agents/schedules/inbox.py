from django.db.models import Exists, OuterRef, Q, QuerySet
from django.urls import reverse
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from agents.processes.models import Process
from agents.schedules.models import Firing
from tasks.inbox import Action, Entry, Kind


def _failed_schedules() -> QuerySet[Firing]:
    """An agent's failed run is listed as that, and a parked workflow has its gate."""
    later = Firing.objects.filter(schedule=OuterRef("schedule"), pk__gt=OuterRef("pk"))
    failed = Firing.objects.filter(~Q(error="") | Q(process__status=Process.Status.FAILED), schedule__removed_at=None)
    return failed.filter(~Exists(later.ended())).select_related("schedule", "process").defer("process__log")


def _schedule_failure(firing: Firing) -> Entry:
    url, ids = reverse("schedule_run", args=[firing.schedule_id]), {"schedule_id": firing.schedule_id}
    again = Action(f"schedule:{firing.pk}", "run_schedule", _("Run it now"), url, ids=ids)
    return Entry(None, firing.cause, [again], firing.get_absolute_url(), title=firing.schedule.name)


Kind("failed_schedule", gettext_lazy("Failed schedules"), 31, _failed_schedules, _schedule_failure)
