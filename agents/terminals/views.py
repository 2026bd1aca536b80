from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from agents.processes.models import Process
from agents.processes.views import MOST_LISTED, show_process
from agents.runs.sessions.models import Session
from agents.terminals import command_templates, dev_servers, services
from agents.terminals.arguments import NAMES
from agents.terminals.forms import LaunchForm, OrderForm, PlaceForm, TemplateForm
from agents.terminals.models import CommandTemplate
from agents.worktrees.models import Recipe, Worktree
from tasks.lib.errors import find
from tasks.lib.web.responses import cleaned, dialog, done
from tasks.models import Repository, Task

SHOWN = 500


def index(request: HttpRequest) -> HttpResponse:
    rows = [(each, command_templates.is_installed(each)) for each in CommandTemplate.objects.all()[:SHOWN]]
    groups = [(intent, [row for row in rows if row[0].intent == intent]) for intent in command_templates.Intent]
    return render(request, "agents/terminals/command_templates.html", {"groups": groups})


def edit(request: HttpRequest, template_id: int | None = None) -> HttpResponse:
    template = (
        find(CommandTemplate, template_id) if template_id else CommandTemplate(intent=request.GET.get("intent", ""))
    )
    if request.method != "POST":
        context = {
            "template": template,
            "intents": command_templates.Intent.choices,
            "names": [f"{{{each}}}" for each in NAMES],
        }
        return dialog(request, "agents/terminals/command_template.html", context)
    command_templates.save_template(template, **TemplateForm(request.POST).given())
    return done(request)


@require_POST
def reorder(request: HttpRequest) -> HttpResponse:
    command_templates.reorder(cleaned(OrderForm(request.POST))["order"])
    return done(request)


@require_POST
def remove(request: HttpRequest, template_id: int) -> HttpResponse:
    command_templates.remove_template(find(CommandTemplate, template_id))
    return done(request, _("Removed the template."), undo=reverse("template_restore", args=[template_id]))


@require_POST
def restore(request: HttpRequest, template_id: int) -> HttpResponse:
    command_templates.remove_template(find(CommandTemplate.with_removed.all(), template_id), undo=True)
    return done(request)


# xterm.js writes its own styles, so it has a document to itself, which runs nothing else.
TERMINAL_POLICY = "default-src 'self'; style-src 'self' 'unsafe-inline'; base-uri 'none'; frame-ancestors 'self'"


def terminal(request: HttpRequest, process_id: int) -> HttpResponse:
    process = find(Process.objects.light().filter(kind=Process.Kind.TERMINAL), process_id)
    response = render(request, "agents/terminals/terminal.html", {"process": process})
    response["Content-Security-Policy"] = TERMINAL_POLICY
    return response


def launch(request: HttpRequest, intent: str) -> HttpResponse:
    """Start a batch run, or a terminal with a shell or an agent."""
    if request.method != "POST":
        offered = [
            (each, command_templates.is_installed(each)) for each in command_templates.usable(intent)[:MOST_LISTED]
        ]
        context = {
            "intent": intent,
            "templates": sorted(offered, key=lambda each: not each[1]),
            "place": cleaned(PlaceForm(request.GET)),
            "repositories": Repository.objects.all()[:MOST_LISTED],
        }
        return dialog(request, "agents/terminals/launch.html", context)
    where, asked = cleaned(PlaceForm(request.POST)), cleaned(LaunchForm(request.POST))
    task_id = where.pop("task_id")
    place = services.Place.of(find(Task, task_id) if task_id else None, **where)
    if intent == command_templates.Intent.BATCH:
        return show_process(request, services.start_batch(place, **asked))
    return show_process(
        request, services.open_agent(place, **asked) if asked["template_id"] else services.open_shell(place)
    )


@require_POST
def resume(request: HttpRequest, session_id: int) -> HttpResponse:
    return show_process(request, services.resume_session(find(Session.objects.listed(), session_id)))


def dev_server(request: HttpRequest, worktree_id: int) -> HttpResponse:
    worktree = find(Worktree, worktree_id)
    if request.method == "POST":
        return show_process(request, dev_servers.start_dev_server(worktree, request.POST.get("command", "")))
    suggestions = dev_servers.suggestions_for(worktree.path)
    command = Recipe.of(worktree.repository).dev_server or next(iter(suggestions), "")
    return dialog(
        request,
        "agents/terminals/dev_server.html",
        {"worktree": worktree, "command": command, "suggestions": suggestions},
    )
