import zlib

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_POST

from agents.job_queue.services import stop_job
from reviews.preparation import services
from reviews.preparation.models import Preparation
from tasks.lib.errors import Refused, find
from tasks.lib.web.responses import done
from tasks.models import Repository


def detail(request: HttpRequest, repository_id: int) -> HttpResponse:
    """Show the last preparation's results, and what preparing would do now."""
    repository = find(Repository, repository_id)
    context: dict[str, object] = {"repository": repository, "preparation": repository.preparations.first()}
    # The proposals are fetched again when this changes.
    context["settings_stamp"] = zlib.crc32(repr(services.owners_settings(repository)).encode())
    return render(request, "reviews/preparation/detail.html", context)


def proposals(request: HttpRequest, repository_id: int) -> HttpResponse:
    """Render the proposals. The page loads this later, so that git does not hold it up."""
    repository = find(Repository, repository_id)
    context: dict[str, object] = {"repository": repository, "is_again": repository.preparations.exists()}
    try:
        context["offer"] = services.offer_for(repository)
    except Refused as cause:
        context["problem"] = cause
    return render(request, "reviews/preparation/_proposals.html", context)


@require_POST
def prepare(request: HttpRequest, repository_id: int) -> HttpResponse:
    """Accept the ticked proposals. The form sends each one's place in the list."""
    repository, ticked = find(Repository, repository_id), request.POST.getlist("accepted")
    listed = enumerate(services.offer_for(repository).proposals)
    without = [each.value for place, each in listed if each.source and not each.obstacle and str(place) not in ticked]
    services.prepare(repository, without, request.POST.get("expected", ""))
    return done(request)


@require_POST
def stop(request: HttpRequest, preparation_id: int) -> HttpResponse:
    stop_job(find(Preparation, preparation_id))
    return done(request)
