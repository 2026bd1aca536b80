from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from agents.acp.policy import CHOOSABLE_POLICIES
from agents.harnesses import services
from agents.harnesses.forms import HarnessForm
from agents.harnesses.models import Harness
from agents.panels import harness_choices
from agents.runs.holds import release
from tasks.lib.errors import find
from tasks.lib.web.responses import cleaned, dialog, done


def index(request: HttpRequest) -> HttpResponse:
    return render(request, "agents/harnesses/harnesses.html", harness_choices())


def edit(request: HttpRequest, harness_id: str = "") -> HttpResponse:
    harness = find(Harness, harness_id) if harness_id else Harness()
    if request.method != "POST":
        return dialog(request, "agents/harnesses/harness.html", {"harness": harness, "policies": CHOOSABLE_POLICIES})
    fields = cleaned(HarnessForm(request.POST))
    services.save_harness(harness, id=harness.pk or services.free_id(fields.get("name", "")), **fields)
    return done(request, _("Saved."))


@require_POST
def make_default(request: HttpRequest, harness_id: str) -> HttpResponse:
    services.save_harness(find(Harness, harness_id), is_default=True)
    return done(request)


@require_POST
def delete(request: HttpRequest, harness_id: str) -> HttpResponse:
    services.delete_harness(find(Harness, harness_id))
    return done(request, _("Deleted the harness. Its runs are kept."))


@require_POST
def release_harness(request: HttpRequest, harness_id: str) -> HttpResponse:
    release(find(Harness, harness_id))
    return done(request)
