from django.conf import settings
from django.contrib import auth
from django.contrib.auth.models import User
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.http import url_has_allowed_host_and_scheme
from django.utils.translation import gettext as _
from django.views.decorators.csrf import csrf_exempt

from agentic_site.access import identity, links


@csrf_exempt  # The form's one field is itself the secret.
def login(request: HttpRequest) -> HttpResponse:
    """By a login link, or by pasting the token. Either also opens the admin."""
    if request.method == "POST":
        if not identity.is_owner_token(request.POST.get("token", "").strip()):
            return locked_page(request, _("That is not the token."))
    elif not links.is_valid_code(request.GET.get("code", ""), settings.OWNER_TOKEN):
        return locked_page(request, _("That link has expired or is incomplete.") if "code" in request.GET else "")
    owner, _created = User.objects.get_or_create(
        username="owner", defaults={"is_staff": True, "is_superuser": True, "password": "!"}
    )
    auth.login(request, owner)
    request.session[identity.SESSION_KEY] = identity.owner_fingerprint()
    wanted = request.POST.get("next") or request.GET.get("next", "")
    return redirect(wanted if wanted.startswith("/") and url_has_allowed_host_and_scheme(wanted, None) else "/")


def locked_page(request: HttpRequest, problem: str = "") -> HttpResponse:
    wanted = request.POST.get("next", "") if request.path == "/login" else request.get_full_path()
    return render(request, "site/locked.html", {"problem": problem, "next": wanted}, status=401)
