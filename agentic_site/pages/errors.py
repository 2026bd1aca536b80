"""The answers to requests that fail outside a view's own handling."""

import sys

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.utils.translation import gettext as _

from tasks.lib import disk
from tasks.lib.web.responses import refusal


def not_found(request: HttpRequest, exception: Exception) -> HttpResponse:
    if request.path.startswith("/api/"):
        return JsonResponse({"detail": _("There is no such route; /api/docs lists them.")}, status=404)
    return refusal(request, _("There is no page at this address."), 404)


def bad_request(request: HttpRequest, exception: Exception) -> HttpResponse:
    if full := disk.behind(exception):  # A session that cannot be saved.
        return _plain(request, str(full), full.status)
    return _plain(request, _("The request is malformed or over the limit of 10 MB."), 400)


def server_error(request: HttpRequest) -> HttpResponse:
    if full := disk.behind(sys.exception()):
        return _plain(request, str(full), full.status)
    return _plain(request, _("Agentic itself failed; the server’s log has the details."), 500)


def csrf_failure(request: HttpRequest, reason: str = "") -> HttpResponse:
    return _plain(request, _("This page is from an earlier login; reload it and try again."), 403)


def _plain(request: HttpRequest, message: str, status: int) -> HttpResponse:
    """Answer without the database or a login, either of which may be what failed."""
    if request.path.startswith("/api/"):
        return JsonResponse({"detail": message}, status=status)
    return HttpResponse(message, status=status, content_type="text/plain; charset=utf-8")
