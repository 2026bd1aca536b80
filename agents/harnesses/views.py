from collections import defaultdict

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
from agents.schedules.models import Schedule
from tasks.lib.errors import find
from tasks.lib.web.responses import cleaned, dialog, done


def index(request: HttpRequest) -> HttpResponse:
    context = harness_choices() | {"schedules": _schedules_by_agent().items()}
    return render(request, "agents/harnesses/harnesses.html", context)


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
    names = _schedules_by_agent().get(harness_id)
    services.delete_harness(find(Harness, harness_id))
    turned_off = _("These schedules are now off: %(names)s.") % {"names": names} if names else ""
    return done(request, f"{_('Deleted the harness. Its runs are kept.')} {turned_off}".strip())


@require_POST
def release_harness(request: HttpRequest, harness_id: str) -> HttpResponse:
    release(find(Harness, harness_id))
    return done(request)


def _schedules_by_agent() -> dict[str, str]:
    """Return, for each harness's id, the names of the schedules that deleting it turns off."""
    names = defaultdict[str, list[str]](list)
    for harness_id, name in Schedule.objects.filter(enabled=True, command="").values_list("harness", "name"):
        names[harness_id].append(name)
    return {harness_id: ", ".join(each) for harness_id, each in names.items()}
