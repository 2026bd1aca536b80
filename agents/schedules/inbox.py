from operator import attrgetter

from django.db.models import Count, OuterRef, QuerySet, Subquery
from django.db.models.functions import Coalesce
from django.urls import reverse
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from agents.schedules.models import HAS_FAILED, ScheduleRun
from tasks.inbox import Action, Entry, Kind


def _failed_schedules() -> QuerySet[ScheduleRun]:
    """Return the first failure of each schedule that keeps failing, so that it is one entry and is told once."""
    since = ScheduleRun.objects.filter(HAS_FAILED, schedule=OuterRef("schedule"), pk__gte=OuterRef("pk"))
    return (
        ScheduleRun.objects.first_failures()
        .select_related("schedule")
        .annotate(
            in_a_row=Subquery(since.order_by().values("schedule").annotate(count=Count("pk")).values("count")),
            last_cause=Subquery(since.values_list(Coalesce("process__error", "error"))[:1]),
            last_process_id=Subquery(since.values("process")[:1]),
        )
    )


def _schedule_failure(first: ScheduleRun) -> Entry:
    reason, count, process_id = attrgetter("last_cause", "in_a_row", "last_process_id")(first)
    if count > 1:
        reason = _("It has failed %(count)s times in a row. %(cause)s") % {"count": count, "cause": reason}
    page = reverse("process", args=[process_id]) if process_id else first.schedule.get_absolute_url()
    url, ids = reverse("schedule_run", args=[first.schedule_id]), {"schedule_id": first.schedule_id}
    again = Action(f"schedule:{first.pk}", "run_schedule", _("Run it now"), url, ids=ids)
    return Entry(None, reason, [again], page, title=first.schedule.name)


Kind("failed_schedule", gettext_lazy("Failed schedules"), 31, _failed_schedules, _schedule_failure)
