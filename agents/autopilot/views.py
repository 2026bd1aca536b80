from urllib.parse import urlencode

from django.db.models import Exists, OuterRef
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import render
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from agents.autopilot import services
from agents.autopilot.awake import keeper
from agents.autopilot.forms import AutopilotForm, PlansForm
from agents.autopilot.models import Autopilot
from agents.autopilot.report import report_of
from agents.autopilot.selection import at_work, claimable
from agents.autopilot.summary import summary_of
from agents.panels import harness_choices
from agents.plans.models import Plan
from agents.workflows.catalog import every_workflow
from agents.workflows.extensions.discovery import scan
from tasks.lib.errors import find
from tasks.lib.web.pagination import number_in
from tasks.lib.web.responses import dialog, done
from tasks.models import Priority, Repository, Task

STARTS_SHOWN = 10


def index(request: HttpRequest) -> HttpResponse:
    starts = list(Autopilot.objects.all()[:STARTS_SHOWN])
    shown = find(Autopilot, pk) if (pk := number_in(request, "id")) else next(iter(starts), None)
    report = report_of(shown) if shown else None
    context = {
        "starts": starts,
        "is_on": bool(starts) and not starts[0].stopped_at,
        "is_at_work": at_work().exists(),
        "is_awake": keeper.is_awake,
        "report": report,
        "summary": summary_of(report) if report else "",
    }
    return render(request, "agents/autopilot/autopilot.html", context)


def start(request: HttpRequest) -> HttpResponse:
    scan()
    if request.method == "POST":
        services.start(query=_query(request.POST), **AutopilotForm(request.POST).given())
        return done(request, go_to=reverse("autopilot"))
    if "workflow" in request.GET:
        autopilot = Autopilot(workflow=request.GET["workflow"], query=_query(request.GET), stack_depth=1)
        tasks = claimable(autopilot, PlansForm(request.GET).given().get("plan_ids", ()))
        return render(
            request, "agents/autopilot/_claimable.html", {"count": tasks.count(), "tasks": tasks.only("title")[:3]}
        )
    context = {
        "workflows": sorted({each.name for each in every_workflow() if each.definition}),
        "repositories": {str(each.pk): each.name for each in Repository.objects.all()},
        "priorities": dict(Priority.choices[::-1]),
    }
    return dialog(request, "agents/autopilot/autopilot_start.html", context | _presets(request) | harness_choices())


@require_POST
def stop(request: HttpRequest) -> HttpResponse:
    services.stop(now=(now := "now" in request.POST))
    return done(
        request, _("Its agents are stopped. Each task can be resumed.") if now else _("It takes no more tasks.")
    )


@require_POST
def add_plan(request: HttpRequest, plan_id: int) -> HttpResponse:
    scan()
    if "undo" in request.GET:
        services.remove_plan(find(Plan, plan_id))
        return done(request)
    services.add_plan(find(Plan, plan_id))
    return done(request, _("The autopilot takes its tasks too."), undo=f"{request.path}?undo")


def _presets(request: HttpRequest) -> dict[str, object]:
    """Fill the dialog as the last start was. A filter in the link, as from a plan, replaces that start's tasks."""
    last, asked = Autopilot.objects.first(), _query(request.GET)
    query = QueryDict(asked or (last.query if last else ""))
    unfinished = Exists(Task.objects.in_flight().filter(plans=OuterRef("pk")))
    return {
        "last": last or Autopilot(),
        "filter": {name: ",".join(query.getlist(name)) for name in services.FILTERS},
        "plans": last.plans.filter(unfinished) if last and not asked else [],
    }


def _query(typed: QueryDict) -> str:
    return urlencode({name: value for name in services.FILTERS if (value := typed.get(name, "").strip())})
