from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from agents.workflows.catalog import built_in, every_extension
from agents.workflows.extensions import services
from agents.workflows.extensions.discovery import folder_for, scan
from agents.workflows.extensions.forms import ExtensionForm
from agents.workflows.extensions.models import Extension
from tasks.lib.errors import find
from tasks.lib.web.responses import cleaned, dialog, done, is_refresh
from tasks.models import Repository


def index(request: HttpRequest) -> HttpResponse:
    scan(is_thorough=not is_refresh(request))
    names = dict(Repository.objects.values_list("pk", "name"))
    rows = [(each, names.get(each.repository_id or 0), *more) for each, *more in every_extension()]
    return render(
        request,
        "agents/workflows/extensions.html",
        {"rows": rows, "folder": folder_for(None), "tools": built_in().tools.values()},
    )


def add(request: HttpRequest) -> HttpResponse:
    if request.method != "POST":
        return dialog(request, "agents/workflows/extension.html", {"repositories": Repository.objects.all()})
    typed = cleaned(ExtensionForm(request.POST))
    (services.new_extension if "new" in request.GET else services.add_extension)(
        typed["origin"], typed["repository_id"]
    )
    return done(request)


@require_POST
def update(request: HttpRequest, extension_id: int) -> HttpResponse:
    return done(request, _("Read %(name)s again.") % {"name": services.update_extension(find(Extension, extension_id))})


@require_POST
def remove(request: HttpRequest, extension_id: int) -> HttpResponse:
    return done(
        request,
        _("Its files are kept in %(path)s.") % {"path": services.remove_extension(find(Extension, extension_id))},
    )
