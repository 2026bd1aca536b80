"""The manifest, service worker and offline page that make the app installable. They too need the login."""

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
    """Serve the worker's script. Its URL is at the root, since a worker serves only the paths below its own."""
    return render(request, "agentic_site/pages/service_worker.js", content_type="text/javascript")


def offline(request: HttpRequest) -> HttpResponse:
    """Render the page that stands in for a URL that failed, and retries it. It is cached, so it has no data."""
    response = render(request, "agentic_site/pages/offline.html")
    response["Refresh"] = RETRY_SECONDS
    return response
