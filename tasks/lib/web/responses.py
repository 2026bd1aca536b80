"""The responses that views share. A POST ends in a toast and a refresh for htmx, or else in a redirect."""

from collections.abc import Callable, Mapping

from django import forms
from django.contrib import messages
from django.core.exceptions import ValidationError
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.deprecation import MiddlewareMixin
from django.utils.http import url_has_allowed_host_and_scheme
from django_htmx.http import trigger_client_event

from tasks.lib.errors import Invalid, Refused, explain
from tasks.lib.json_types import JsonObject
from tasks.models import Snapshot
from tasks.services.done_rule import ChecksUnmet

MOST_CHECKS_SHOWN = 30


def is_htmx(request: HttpRequest) -> bool:
    return bool(getattr(request, "htmx", False))


def done(request: HttpRequest, message: str = "", *, go_to: str = "", undo: str = "") -> HttpResponse:
    """Report a finished write. `undo` is a URL to POST to; `go_to` is the page to show next."""
    if is_htmx(request):
        detail = {"message": message, "undo": undo, "goTo": go_to}
        return trigger_client_event(HttpResponse(status=204), "done", {**detail, "target": "body"})
    if message:
        messages.success(request, message)
    return redirect(go_to or _previous_page(request))


def undoable(request: HttpRequest, snapshot: Snapshot, go_to: str = "", back_to_task: int = 0) -> HttpResponse:
    """Report a finished write, with an Undo button that restores the snapshot."""
    undo = reverse("snapshot_restore", args=[snapshot.pk], query={"task": back_to_task} if back_to_task else None)
    return done(request, f"{snapshot}.", go_to=go_to, undo=undo)


def dialog(request: HttpRequest, template: str, context: Mapping[str, object]) -> HttpResponse:
    """Render a dialog's content for htmx, or the same as a whole page for a plain visit."""
    is_fragment = is_htmx(request) and not request.headers.get("HX-Boosted")
    return render(request, template, {**context, "frame": "ui/dialog.html" if is_fragment else "ui/dialog_page.html"})


def changes_nothing(view: Callable[..., HttpResponse]) -> Callable[..., HttpResponse]:
    """Keep a view out of the log of operations, where it takes a POST only because its text is long."""
    view.changes_nothing = True  # type: ignore[attr-defined]
    return view


def is_refresh(request: HttpRequest) -> bool:
    """Return whether an open page wants only its `data-live` regions, so that a view may skip the rest."""
    return "X-Refresh" in request.headers


def refusal(request: HttpRequest, message: str, status: int) -> HttpResponse:
    if is_htmx(request) and not (request.method == "GET" and request.headers.get("HX-Boosted")):
        return HttpResponse(message, status=status, content_type="text/plain; charset=utf-8")
    return render(request, "agentic_site/pages/error.html", {"message": message}, status=status)


def ask_to_force(request: HttpRequest, unmet: ChecksUnmet) -> HttpResponse:
    """List the unmet checks, with a form that sends the same request again with `force`."""
    sent = [(name, value) for name, values in request.POST.lists() for value in values if name != "csrfmiddlewaretoken"]
    context = {
        "frame": "ui/dialog.html" if is_htmx(request) else "ui/dialog_page.html",
        "checks": unmet.checks[:MOST_CHECKS_SHOWN],
        "more": max(len(unmet.checks) - MOST_CHECKS_SHOWN, 0),
        "is_batch": "ids" in request.POST,
        "sent": sent,
    }
    response = render(request, "tasks/unmet_checks.html", context, status=unmet.status)
    response["X-Dialog"] = "1"
    return response


def cleaned(form: forms.BaseForm) -> JsonObject:
    """Return a form's values, or raise `Invalid` with its first error."""
    if not form.is_valid():
        raise Invalid(explain(ValidationError(form.errors.as_data())))
    return form.cleaned_data


def _previous_page(request: HttpRequest) -> str:
    referer = request.headers.get("Referer", "")
    return referer if url_has_allowed_host_and_scheme(referer, request.get_host()) else "/"


class RefusalMiddleware(MiddlewareMixin):
    """Turns `Refused` from any page, the admin included, into its sentence."""

    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        if not isinstance(error, Refused):
            return None
        if isinstance(error, ChecksUnmet):
            return ask_to_force(request, error)
        if request.method == "POST" and not is_htmx(request):
            messages.error(request, str(error))
            return redirect(_previous_page(request))
        return refusal(request, str(error), error.status)
