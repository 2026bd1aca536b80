from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils import timezone
from django.views.decorators.http import require_POST

from agents.hosts import services as hosts
from agents.models import Harness, Host, Process, Run, Worker
from agents.runs.holds import release
from tasks.errors import find
from tasks.web.paging import page_of
from tasks.web.responses import done

SHOWN = 100


def index(request: HttpRequest) -> HttpResponse:
    runs = Run.objects.with_session().with_waiting().select_related("task").defer("task__description")
    context = {
        "workers": list(Worker.objects.alive()),
        "hosts": hosts.standings(list(Host.objects.defer("configuration"))),
        "held": Harness.objects.filter(held_until__gt=timezone.now()),
        "running": runs.running().order_by("pk")[:SHOWN],
        "waiting": runs.queued().order_by("-goes_first", "pk")[:SHOWN],
        "waiting_count": Run.objects.queued().count(),
        "processes": Process.objects.active().finite().light().select_related("task")[:SHOWN],
        "page": page_of(request, runs.exclude(ended_at=None), 30),
    }
    return render(request, "agents/queue.html", context)


@require_POST
def release_harness(request: HttpRequest, harness_id: str) -> HttpResponse:
    release(find(Harness, harness_id))
    return done(request)


@require_POST
def drain_host(request: HttpRequest, host_id: int) -> HttpResponse:
    hosts.drain(find(Host, host_id), now="now" in request.POST)
    return done(request)


@require_POST
def resume_host(request: HttpRequest, host_id: int) -> HttpResponse:
    hosts.resume(find(Host, host_id))
    return done(request)


@require_POST
def remove_host(request: HttpRequest, host_id: int) -> HttpResponse:
    hosts.remove(find(Host, host_id))
    return done(request)
