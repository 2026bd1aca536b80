from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from agentic_site.themes import library
from tasks.lib.web.responses import done
from tasks.services.settings import rows_on


def appearance(request: HttpRequest) -> HttpResponse:
    if request.method == "POST":
        library.use(request.POST.get("theme", ""))
        return done(request)
    library.folder().mkdir(exist_ok=True)  # The page names it.
    context = {"themes": library.themes(), "folder": library.folder(), "rows": rows_on("appearance")}
    return render(request, "agentic_site/themes/appearance.html", context)


def stylesheet(request: HttpRequest) -> HttpResponse:
    """Serve the theme's CSS, which is cached if the URL names its present version."""
    theme = library.current()
    headers = {"Cache-Control": "private, max-age=86400"} if request.GET.get("v") == theme.version else {}
    return HttpResponse(theme.css, content_type="text/css", headers=headers)


def stamp(request: HttpRequest) -> HttpResponse:
    return HttpResponse(library.stamp(), content_type="text/plain")
