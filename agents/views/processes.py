from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from agents.commands import dev_servers, launching, templates
from agents.forms import LaunchForm, PlaceForm
from agents.models import Process, Recipe, Session, Worker, Worktree
from agents.processes.services import stop_process
from agents.sandbox import services as sandbox_services
from tasks.errors import find
from tasks.models import Repository, Task
from tasks.web.paging import page_of
from tasks.web.responses import cleaned, dialog, done

SHOWN = 100
# xterm.js writes its own styles, so it has a document to itself, which runs nothing else.
TERMINAL_POLICY = "default-src 'self'; style-src 'self' 'unsafe-inline'; base-uri 'none'; frame-ancestors 'self'"


def index(request: HttpRequest) -> HttpResponse:
    processes = Process.objects.light().select_related("task").defer("task__description")
    kinds = [kind] if (kind := request.GET.get("kind")) in Process.Kind.values else Process.BY_HAND
    context = {
        "active": processes.active()[:SHOWN],
        "page": page_of(request, processes.filter(kind__in=kinds).exclude(ended_at=None), 30),
        "kinds": Process.Kind.choices,
    }
    return render(request, "agents/processes.html", context)


def detail(request: HttpRequest, process_id: int) -> HttpResponse:
    process = find(Process, process_id)
    has_no_worker = process.status == Process.Status.QUEUED and not Worker.objects.alive().exists()
    return render(request, "agents/process.html", {"process": process, "has_no_worker": has_no_worker})


def terminal(request: HttpRequest, process_id: int) -> HttpResponse:
    process = find(Process.objects.light().filter(kind=Process.Kind.TERMINAL), process_id)
    response = render(request, "agents/terminal.html", {"process": process})
    response["Content-Security-Policy"] = TERMINAL_POLICY
    return response


@require_POST
def stop(request: HttpRequest, process_id: int) -> HttpResponse:
    stop_process(find(Process, process_id))
    return done(request)


@require_POST
def rerun(request: HttpRequest, process_id: int) -> HttpResponse:
    return _show(request, launching.rerun(find(Process, process_id)))


@require_POST
def let_out(request: HttpRequest, process_id: int) -> HttpResponse:
    sandbox_services.let_out(find(Process, process_id))
    return done(request, _("That command now runs with all your rights. Worktree setup has the line that says so."))


def launch(request: HttpRequest, intent: str) -> HttpResponse:
    """A batch run, or a terminal with a shell or an agent."""
    if request.method != "POST":
        offered = [(each, templates.is_installed(each)) for each in templates.usable(intent)[:SHOWN]]
        context = {
            "intent": intent,
            "templates": sorted(offered, key=lambda each: not each[1]),
            "place": cleaned(PlaceForm(request.GET)),
            "repositories": Repository.objects.all()[:SHOWN],
        }
        return dialog(request, "agents/launch.html", context)
    where, asked = cleaned(PlaceForm(request.POST)), cleaned(LaunchForm(request.POST))
    task_id = where.pop("task_id")
    place = launching.Place.of(find(Task, task_id) if task_id else None, **where)
    if intent == templates.Intent.BATCH:
        return _show(request, launching.start_batch(place, **asked))
    return _show(request, launching.open_agent(place, **asked) if asked["template_id"] else launching.open_shell(place))


@require_POST
def resume(request: HttpRequest, session_id: int) -> HttpResponse:
    return _show(request, launching.resume_session(find(Session.objects.listed(), session_id)))


def dev_server(request: HttpRequest, worktree_id: int) -> HttpResponse:
    worktree = find(Worktree, worktree_id)
    if request.method == "POST":
        return _show(request, dev_servers.start_dev_server(worktree, request.POST.get("command", "")))
    suggestions = dev_servers.suggestions_for(worktree.path)
    command = Recipe.of(worktree.repository).dev_server or next(iter(suggestions), "")
    return dialog(
        request, "agents/dev_server.html", {"worktree": worktree, "command": command, "suggestions": suggestions}
    )


def _show(request: HttpRequest, process: Process) -> HttpResponse:
    return done(request, go_to=process.get_absolute_url())
