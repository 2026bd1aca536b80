from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from agents import panels
from agents.runs import conversation
from agents.runs.forms import RunForm, SessionForm
from agents.runs.models import Run
from agents.runs.services import start_run
from agents.runs.sessions import services
from agents.runs.sessions.models import Session
from tasks.lib.errors import find
from tasks.lib.web.pagination import page_of
from tasks.lib.web.responses import cleaned, dialog, done, is_refresh
from tasks.models import Task


def chats(request: HttpRequest) -> HttpResponse:
    if request.method == "POST":
        run = start_run(None, **cleaned(RunForm(request.POST, request.FILES)))
        return done(request, go_to=run.session.get_absolute_url())
    page = page_of(request, Session.objects.chats(), 50)
    working = set(Run.objects.active().filter(task=None).values_list("session_id", flat=True))
    return render(request, "agents/runs/chats.html", {"page": page, "working": working, **panels.harness_choices()})


def chat(request: HttpRequest, session_id: int) -> HttpResponse:
    session = find(Session.objects.filter(task=None), session_id)
    window = None if is_refresh(request) else conversation.window("session", session.pk)
    return render(request, "agents/runs/chat.html", {"conversation": window, **panels.chat_panels(session)})


def attach(request: HttpRequest, task_id: int) -> HttpResponse:
    task = find(Task, task_id)
    if request.method != "POST":
        return dialog(request, "agents/runs/attach_session.html", panels.harness_choices(task))
    services.attach_session(task, **cleaned(SessionForm(request.POST)))
    return done(request)


@require_POST
def remove(request: HttpRequest, session_id: int) -> HttpResponse:
    services.remove_session(session := find(Session, session_id))
    undo = reverse("session_restore", args=[session.pk])
    return done(request, _("Removed. Its runs are kept."), undo=undo, go_to="" if session.task_id else reverse("chats"))


@require_POST
def restore(request: HttpRequest, session_id: int) -> HttpResponse:
    services.restore_session(find(Session, session_id))
    return done(request)
