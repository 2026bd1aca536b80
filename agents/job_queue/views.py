from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils import timezone

from agents.harnesses.models import Harness
from agents.hosts import services as hosts
from agents.job_queue.models import Host, Worker
from agents.processes.models import Process
from agents.runs.models import Run
from tasks.lib.web.pagination import page_of

SHOWN = 100


def index(request: HttpRequest) -> HttpResponse:
    runs = Run.objects.with_session().with_waiting().select_related("task").defer("task__description")
    context = {
        "workers": list(Worker.objects.alive()),
        "hosts": hosts.loads_of(list(Host.objects.defer("configuration"))),
        "held": Harness.objects.filter(held_until__gt=timezone.now()),
        "running": runs.running().order_by("pk")[:SHOWN],
        "waiting": runs.queued().order_by("-goes_first", "pk")[:SHOWN],
        "waiting_count": Run.objects.queued().count(),
        "processes": Process.objects.active().finite().light().select_related("task")[:SHOWN],
        "page": page_of(request, runs.exclude(ended_at=None), 30),
    }
    return render(request, "agents/job_queue/queue.html", context)
