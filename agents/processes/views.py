from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from agents.confinement import services as sandbox_services
from agents.job_queue.models import Worker
from agents.job_queue.services import stop_job
from agents.processes.models import Process
from agents.terminals import services
from tasks.lib.errors import find
from tasks.lib.web.pagination import page_of
from tasks.lib.web.responses import done

MOST_LISTED = 100


def index(request: HttpRequest) -> HttpResponse:
    processes = Process.objects.light().select_related("task").defer("task__description")
    kinds = [kind] if (kind := request.GET.get("kind")) in Process.Kind.values else Process.BY_HAND
    context = {
        "active": processes.active()[:MOST_LISTED],
        "page": page_of(request, processes.filter(kind__in=kinds).exclude(ended_at=None), 30),
        "kinds": Process.Kind.choices,
    }
    return render(request, "agents/processes/processes.html", context)


def detail(request: HttpRequest, process_id: int) -> HttpResponse:
    process = find(Process, process_id)
    has_no_worker = process.status == Process.Status.QUEUED and not Worker.objects.alive().exists()
    return render(request, "agents/processes/process.html", {"process": process, "has_no_worker": has_no_worker})


def stamp(request: HttpRequest, process_id: int) -> HttpResponse:
    return HttpResponse(find(Process.objects.light(), process_id).stamp, content_type="text/plain")


@require_POST
def stop(request: HttpRequest, process_id: int) -> HttpResponse:
    stop_job(find(Process, process_id))
    return done(request)


@require_POST
def rerun(request: HttpRequest, process_id: int) -> HttpResponse:
    return show_process(request, services.rerun(find(Process, process_id)))


@require_POST
def let_out(request: HttpRequest, process_id: int) -> HttpResponse:
    sandbox_services.let_out(find(Process, process_id))
    return done(request, _("That command now runs with all your rights. Worktree setup has the line that says so."))


def show_process(request: HttpRequest, process: Process) -> HttpResponse:
    return done(request, go_to=process.panel_url)
