"""The page of what needs a person."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from tasks import inbox
from tasks.lib.web.responses import done
from tasks.overview import Overview


def page(request: HttpRequest) -> HttpResponse:
    inbox.refresh()
    context = {"sections": Overview.of(request).sections(), "most": inbox.MOST_OF_A_KIND}
    return render(request, "tasks/inbox.html", context)


@require_POST
def dismiss(request: HttpRequest, kind: str, object_id: int) -> HttpResponse:
    inbox.dismiss(kind, object_id, undo="undo" in request.GET)
    return done(request) if "undo" in request.GET else done(request, _("Dismissed."), undo=f"{request.path}?undo")
