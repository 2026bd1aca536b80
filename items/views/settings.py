"""The settings pages of sources and of refreshing."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from items.models import RefreshPass, Source
from items.models.item import REFRESHABLE
from items.net import credentials
from items.options import POLICIES, SUGGESTED_POLICY
from items.refresh import passes
from items.refresh.policy import explain, in_words, parse_policy
from tasks.lib.web.responses import done
from tasks.services.settings import describe_settings, rows_on


def sources(request: HttpRequest) -> HttpResponse:
    """Show the sources' settings. The page names the variable that holds each token, never the token."""
    tokens = [
        ("GitHub", credentials.GITHUB, _("Without one, only public repositories can be read.")),
        ("Slack", credentials.SLACK, _("A user token. One from a browser (xoxc-) also needs SLACK_COOKIE.")),
        ("Drive", credentials.DRIVE, _("Without one, only documents that are shared by link can be read.")),
        ("Context7", credentials.CONTEXT7, _("Without one, its limits are low.")),
    ]
    rows = [
        {"name": name, "variable": names[0], "hint": hint, "found": credentials.variable_set(names)}
        for name, names, hint in tokens
    ]
    rows[0]["found"] = rows[0]["found"] or (credentials.github_token() and "gh auth token")
    return render(request, "items/source_settings.html", {"tokens": rows, "rows": rows_on("sources")})


def refresh(request: HttpRequest) -> HttpResponse:
    values, latest = describe_settings()["effective"], RefreshPass.objects.in_bulk()
    rows = [
        {"source": Source(source), "last": latest.get(source)}
        | (
            {"key": key, "text": values[key], **_reading(values[key])}
            if (key := source in POLICIES and POLICIES[source].key)
            else {}
        )
        for source in REFRESHABLE
    ]
    context = {"sources": rows, "suggested": SUGGESTED_POLICY, "rows": rows_on("refresh")}
    return render(request, "items/refresh_settings.html", context)


def preview(request: HttpRequest) -> HttpResponse:
    return render(request, "items/_policy.html", {"each": _reading(request.GET.get("value", ""))})


@require_POST
def force(request: HttpRequest, source: str) -> HttpResponse:
    passes.start_pass(source, is_forced=True)
    return done(request)


def _reading(text: str) -> dict[str, object]:
    try:
        return {"lines": in_words(parse_policy(text))}
    except ValueError as expected:
        return {"problem": explain(expected)}
