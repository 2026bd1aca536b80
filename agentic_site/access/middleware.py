"""Identifies the caller of every request, so that a new route is closed by default, and sets security headers."""

import secrets
from collections.abc import Callable
from contextlib import nullcontext, suppress

from django.conf import settings
from django.core.exceptions import DisallowedHost
from django.http import HttpRequest, HttpResponse, JsonResponse, StreamingHttpResponse
from django.shortcuts import render
from django.utils.cache import add_never_cache_headers
from django.utils.translation import gettext as _

from agentic_site.access import identity, services
from agentic_site.access.login import locked_page
from agentic_site.access.sockets import while_known
from tasks.lib import options, provenance
from tasks.lib.errors import DatabaseLocked
from tasks.lib.provenance import Client
from tasks.services.timeline import log_operation

# The last two check their own credentials.
OPEN_PATHS = ("/api/health", "/login", "/between-hosts")
SAFE_METHODS = ("GET", "HEAD", "OPTIONS")
POLICY = (
    "default-src 'self'; style-src 'self' 'nonce-{nonce}'; img-src 'self' data:; object-src 'none'; "
    "base-uri 'none'; form-action 'self'; frame-ancestors 'none'; "
    # For a dev server's preview, which this also keeps from leading its frame to our host and getting our cookie.
    "frame-src 'self' http://*.localhost:*"
)


class Middleware:
    def __init__(self, get_response: Callable[[HttpRequest], HttpResponse]) -> None:
        self.get_response = get_response


class SecureCookiesMiddleware(Middleware):
    """Marks cookies as secure on HTTPS requests. A setting would break plain HTTP on the app's own machine."""

    def __call__(self, request: HttpRequest) -> HttpResponse:
        response = self.get_response(request)
        for cookie in response.cookies.values() if request.is_secure() else ():
            cookie["secure"] = True
        return response


class ContentSecurityPolicyMiddleware(Middleware):
    def __call__(self, request: HttpRequest) -> HttpResponse:
        request.csp_nonce = nonce = secrets.token_urlsafe(12)  # type: ignore[attr-defined]
        response = self.get_response(request)
        response.setdefault("Content-Security-Policy", POLICY.format(nonce=nonce))
        response["Cross-Origin-Resource-Policy"] = "same-origin"
        if "Cache-Control" not in response:
            add_never_cache_headers(response)
        return response


class AccessMiddleware(Middleware):
    def __call__(self, request: HttpRequest) -> HttpResponse:
        try:
            request.get_host()
        except DisallowedHost:
            return _refuse(
                request, 400, _("This host name is not allowed; set AGENTIC_PUBLIC_URL or AGENTIC_ALLOWED_HOSTS.")
            )
        if identity.is_foreign_origin(request.headers, request.is_secure()):
            return _refuse(
                request,
                403,
                _("Requests from another site are refused. A proxy needs AGENTIC_PUBLIC_URL and must keep Host."),
            )
        if request.path in OPEN_PATHS:
            return self.get_response(request)

        is_api = request.path.startswith("/api/")
        client = Client.API if is_api else Client.ADMIN if request.path.startswith("/admin/") else Client.WEB
        device = identity.device_behind(request.headers, request.session.session_key)
        who = identity.identify(request.headers, device, client)
        if not who and not is_api:
            return locked_page(request)
        if not who:
            return _refuse(request, 401, _("The token is missing, wrong or expired; send the one in the data folder."))
        if who.is_agent and not is_api:
            return _refuse(request, 403, _("Pages are for people; an agent uses the API."))
        if device:
            services.note_visit(device, request)
        else:
            # CSRF is about cookies, which a browser sends unasked. It never does that with a token.
            request._dont_enforce_csrf_checks = True  # type: ignore[attr-defined]
        with provenance.acting(who), options.read_once() if request.method in SAFE_METHODS else nullcontext():
            response = self.get_response(request)
            view = request.resolver_match and request.resolver_match.func
            if request.method not in SAFE_METHODS and not hasattr(view, "changes_nothing"):
                _log(request, response.status_code)
        if isinstance(response, StreamingHttpResponse) and response.is_async:
            response.streaming_content = while_known(request, response.streaming_content)
        return response


def _log(request: HttpRequest, status: int) -> None:
    """Log a write request. A locked database must neither delay it a second time nor fail a write that was made."""
    if status != DatabaseLocked.status:
        with suppress(DatabaseLocked):
            log_operation(request.method or "", settings.LOG_MASK(request.path[:2000]), status)


def _refuse(request: HttpRequest, status: int, detail: str) -> HttpResponse:
    if "text/html" in request.headers.get("Accept", "") and not request.path.startswith("/api/"):
        return render(request, "agentic_site/access/refused.html", {"problem": detail}, status=status)
    return JsonResponse(
        {"detail": detail}, status=status, headers={"WWW-Authenticate": "Bearer"} if status == 401 else {}
    )
