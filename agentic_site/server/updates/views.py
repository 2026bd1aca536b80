from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.dateparse import parse_datetime
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from agentic_site.server.updates import services
from agents.harnesses.models import Harness
from agents.harnesses.updates import update_harness
from tasks.lib.errors import find
from tasks.lib.web.responses import done


def index(request: HttpRequest) -> HttpResponse:
    report = services.report()
    return render(
        request, "agentic_site/server/updates.html", report | {"checked_at": parse_datetime(report["checked_at"] or "")}
    )


@require_POST
def check(request: HttpRequest) -> HttpResponse:
    services.check()
    return done(request)


@require_POST
def update(request: HttpRequest, harness_id: str) -> HttpResponse:
    if process := update_harness(find(Harness, harness_id)):
        return done(request, go_to=process.get_absolute_url())
    return done(request, _("It is the newest already."))
