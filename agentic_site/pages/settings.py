"""The general Settings page, the doctor's findings, and the views that change a setting."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from agentic_site.pages import device
from agentic_site.pages.navigation import arrangement
from agentic_site.server.doctor import examine
from tasks.lib.web.responses import done
from tasks.services.settings import override_settings, reset_setting, rows_on


def general(request: HttpRequest) -> HttpResponse:
    return render(request, "agentic_site/pages/settings.html", {"rows": rows_on("general")})


def doctor(request: HttpRequest) -> HttpResponse:
    return render(request, "agentic_site/pages/doctor.html", {"findings": examine()})


@require_POST
def override(request: HttpRequest, key: str) -> HttpResponse:
    override_settings({key: request.POST.get("value", "false")})  # A switch that is off sends nothing.
    return done(request, _("Saved."))


@require_POST
def reset(request: HttpRequest, key: str) -> HttpResponse:
    reset_setting(key)
    return done(request)


def sidebar(request: HttpRequest) -> HttpResponse:
    if request.method != "POST":
        return render(request, "agentic_site/pages/sidebar_settings.html")
    response = done(request)
    device.remember(response, "icons", arrangement(request.POST.getlist("order"), request.POST.getlist("shown")))
    return response
