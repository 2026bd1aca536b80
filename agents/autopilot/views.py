from urllib.parse import urlencode

from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import render
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from agents.autopilot import services
from agents.autopilot.forms import AutopilotForm
from agents.autopilot.models import Autopilot
from agents.autopilot.report import report_of
from agents.panels import harness_choices
from agents.workflows.catalog import every_workflow
from agents.workflows.extensions.discovery import scan
from tasks.lib.errors import find
from tasks.lib.web.pagination import number_in
from tasks.lib.web.responses import dialog, done
from tasks.models import Priority, Repository

STARTS_SHOWN = 10


def index(request: HttpRequest) -> HttpResponse:
    starts = list(Autopilot.objects.all()[:STARTS_SHOWN])
    shown = find(Autopilot, pk) if (pk := number_in(request, "id")) else next(iter(starts), None)
    context = {
        "starts": starts,
        "is_on": bool(starts) and not starts[0].stopped_at,
        "report": shown and report_of(shown),
    }
    return render(request, "agents/autopilot/autopilot.html", context)


def start(request: HttpRequest) -> HttpResponse:
    scan()
    if request.method == "POST":
        services.start(query=_query(request.POST), **AutopilotForm(request.POST).given())
        return done(request, go_to=reverse("autopilot"))
    if "workflow" in request.GET:
        tasks = services.claimable(Autopilot(workflow=request.GET["workflow"], query=_query(request.GET)))
        return render(
            request, "agents/autopilot/_claimable.html", {"count": tasks.count(), "tasks": tasks.only("title")[:3]}
        )
    context = {
        "last": Autopilot.objects.first(),
        "workflows": sorted({each.name for each in every_workflow() if each.definition}),
        "repositories": Repository.objects.all(),
        "priorities": Priority.choices[::-1],
    }
    return dialog(request, "agents/autopilot/autopilot_start.html", context | harness_choices())


@require_POST
def stop(request: HttpRequest) -> HttpResponse:
    services.stop(now="now" in request.POST)
    return done(request, _("It takes no more tasks."))


def _query(typed: QueryDict) -> str:
    return urlencode({name: value for name in services.FILTERS if (value := typed.get(name, "").strip())})
