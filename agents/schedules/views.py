from zoneinfo import ZoneInfo, available_timezones

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from agents.options import SCHEDULE_TICK, SCHEDULE_TIMEOUT
from agents.panels import harness_choices
from agents.schedules import cron, services
from agents.schedules.forms import ScheduleForm
from agents.schedules.jobs import run_now
from agents.schedules.models import Schedule, ScheduleRun
from agents.workflows.catalog import every_workflow
from tasks.lib.errors import Invalid, find
from tasks.lib.web.pagination import page_of
from tasks.lib.web.responses import dialog, done
from tasks.models import Repository

ROWS = 50
PREVIEWED = 4


def index(request: HttpRequest) -> HttpResponse:
    page = page_of(request, Schedule.with_last_run().defer("prompt"), ROWS)
    rows = [(each, cron.in_words(each.schedule)) for each in page.rows]
    context = {
        "page": page,
        "rows": rows,
        "schedule_runs": ScheduleRun.objects.listed()[:10],
        "is_off": not SCHEDULE_TICK.get(),
    }
    return render(request, "agents/schedules/schedules.html", context)


def history(request: HttpRequest) -> HttpResponse:
    return render(
        request,
        "agents/schedules/schedule_history.html",
        {"page": page_of(request, ScheduleRun.objects.listed(), ROWS)},
    )


def detail(request: HttpRequest, schedule_id: int) -> HttpResponse:
    schedule = find(Schedule.with_removed.select_related("task", "repository"), schedule_id)
    context = {"schedule": schedule, "page": page_of(request, schedule.runs.listed(), ROWS)}
    return render(request, "agents/schedules/schedule.html", context | _reading(schedule.schedule, schedule.timezone))


def edit(request: HttpRequest, schedule_id: int | None = None) -> HttpResponse:
    new = Schedule(schedule="0 3 * * *", timezone=settings.TIME_ZONE)
    schedule = find(Schedule, schedule_id) if schedule_id else new
    if request.method == "POST":
        saved = services.save_schedule(schedule, **ScheduleForm(request.POST).given())
        return done(request, go_to="" if schedule_id else saved.get_absolute_url())
    context = {
        "schedule": schedule,
        "action": schedule.action if schedule_id else "command",
        "actions": {"command": _("A command"), "prompt": _("A prompt"), "workflow": _("A workflow")},
        "zones": sorted(available_timezones()),
        "workflows": sorted({each.name for each in every_workflow() if each.definition}),
        "repositories": Repository.objects.all()[:200],
        "usual_limit": SCHEDULE_TIMEOUT.get(),
    }
    return dialog(
        request,
        "agents/schedules/schedule_form.html",
        context | harness_choices() | _reading(schedule.schedule, schedule.timezone),
    )


def preview(request: HttpRequest) -> HttpResponse:
    return render(
        request,
        "agents/schedules/_next_runs.html",
        _reading(request.GET.get("schedule", ""), request.GET.get("timezone", "")),
    )


@require_POST
def run(request: HttpRequest, schedule_id: int) -> HttpResponse:
    return done(request, go_to=run_now(find(Schedule, schedule_id)).get_absolute_url())


@require_POST
def remove(request: HttpRequest, schedule_id: int) -> HttpResponse:
    services.remove_schedule(find(Schedule, schedule_id))
    undo = reverse("schedule_restore", args=[schedule_id])
    return done(request, _("Removed the schedule."), go_to=reverse("schedules"), undo=undo)


@require_POST
def restore(request: HttpRequest, schedule_id: int) -> HttpResponse:
    services.remove_schedule(find(Schedule.with_removed.all(), schedule_id), undo=True)
    return done(request)


def _reading(expression: str, typed_zone: str) -> dict[str, object]:
    """Return an expression in words and its next times in its own zone, or its problem."""
    try:
        times = cron.next_times(expression, zone := cron.zone_named(typed_zone), timezone.now(), PREVIEWED)
    except Invalid as cause:
        return {"problem": str(cause)}
    return {
        "in_words": cron.in_words(expression),
        "times": [each.astimezone(ZoneInfo(zone)).replace(tzinfo=None) for each in times],
        "zone": zone,
    }
