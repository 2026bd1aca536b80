from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from agents.extensions import services
from agents.extensions.discovery import folder_for, scan
from agents.forms import ExtensionForm
from agents.models import Extension
from agents.workflows.catalog import built_in, every_extension
from tasks.errors import find
from tasks.models import Repository
from tasks.web.responses import cleaned, dialog, done, is_refresh


def index(request: HttpRequest) -> HttpResponse:
    scan(is_thorough=not is_refresh(request))
    names = dict(Repository.objects.values_list("pk", "name"))
    rows = [(each, names.get(each.repository_id or 0), *more) for each, *more in every_extension()]
    return render(
        request,
        "agents/extensions.html",
        {"rows": rows, "folder": folder_for(None), "tools": built_in().tools.values()},
    )


def add(request: HttpRequest) -> HttpResponse:
    if request.method != "POST":
        return dialog(request, "agents/extension.html", {"repositories": Repository.objects.all()})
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
