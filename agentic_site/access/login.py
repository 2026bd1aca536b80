from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.crypto import constant_time_compare
from django.utils.http import url_has_allowed_host_and_scheme
from django.utils.translation import gettext as _
from django.views.decorators.csrf import csrf_exempt

from agentic_site.access import services, tokens


@csrf_exempt  # The form's one field is itself the secret.
def login(request: HttpRequest) -> HttpResponse:
    """Sign a browser in, to the admin too, by a login link, a pairing code or the pasted token."""
    token = tokens.current()
    if code := request.POST.get("pair") or request.GET.get("pair"):
        return _pair(request, code, token)
    if request.method == "POST":
        if not constant_time_compare(request.POST.get("token", "").strip(), token):
            return locked_page(request, _("That is not the token."))
    elif not services.is_valid_link(request.GET.get("code", ""), token):
        return locked_page(request, _("That link has expired or is incomplete.") if "code" in request.GET else "")
    services.sign_in(request, token)
    wanted = request.POST.get("next") or request.GET.get("next", "")
    return redirect(wanted if wanted.startswith("/") and url_has_allowed_host_and_scheme(wanted, None) else "/")


def _pair(request: HttpRequest, code: str, token: str) -> HttpResponse:
    """Sign in by a pairing code. Opening the link only offers a button, so a scanner's preview cannot use it up."""
    if request.method == "POST" and services.pair(request, code, token):
        return redirect("inbox")
    if request.method != "POST" and services.is_unused_pairing(code, token):
        return render(request, "agentic_site/access/pair.html", {"code": code})
    if services.device_of(request):
        return redirect("inbox")
    return locked_page(request, _("That code has been used, or has expired. Show a new one in Settings → Devices."))


def locked_page(request: HttpRequest, problem: str = "") -> HttpResponse:
    wanted = request.POST.get("next", "") if request.path == "/login" else request.get_full_path()
    return render(request, "agentic_site/access/locked.html", {"problem": problem, "next": wanted}, status=401)
