"""What makes the app installable. Like every route these need the login, which the browser sends."""

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render
from django.templatetags.static import static
from django.urls import reverse
from django.utils.translation import gettext as _

RETRY_SECONDS = 5


def manifest(request: HttpRequest) -> HttpResponse:
    icons = [("192", "192", "any"), ("512", "512", "any"), ("maskable", "512", "maskable")]
    shortcuts = {"inbox": _("Needs you"), "task_create": _("New task"), "stack": _("Stack")}
    fields = {
        "id": "/",
        "name": "Agentic",
        "short_name": "Agentic",
        "start_url": reverse("home"),
        "scope": "/",
        "display": "standalone",
        "background_color": "#ffffff",
        "icons": [
            {"src": static(f"icons/{name}.png"), "sizes": f"{size}x{size}", "type": "image/png", "purpose": purpose}
            for name, size, purpose in icons
        ],
        "shortcuts": [{"name": label, "url": reverse(view)} for view, label in shortcuts.items()],
    }
    return JsonResponse(fields, content_type="application/manifest+json")


def service_worker(request: HttpRequest) -> HttpResponse:
    """At the root, since a worker serves only what is below it."""
    return render(request, "agentic_site/pages/service_worker.js", content_type="text/javascript")


def offline(request: HttpRequest) -> HttpResponse:
    """The worker keeps it, so it holds nothing of yours. It is shown at the URL that failed, and tries that again."""
    response = render(request, "agentic_site/pages/offline.html")
    response["Refresh"] = RETRY_SECONDS
    return response
