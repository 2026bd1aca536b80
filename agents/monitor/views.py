from django.db.models import Q, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from agents.acp.policy import CHOOSABLE_POLICIES
from agents.handoff.services import hand_off
from agents.harnesses.models import Harness
from agents.monitor import cards, queries, review, services
from agents.monitor.changes import changes_in
from agents.monitor.forms import HandoffForm, ReviewForm
from agents.monitor.models import MonitoredSession, Provider, State
from agents.monitor.rows import place_of, provider_of
from agents.monitor.transcript import passage_of
from agents.options import MONITOR
from agents.runs import conversation
from agents.runs.sessions.models import Session
from agents.runs.usage.views import PERIODS, period_in
from agents.terminals import command_templates
from agents.terminals import services as launching
from tasks.lib.errors import Refused, find
from tasks.lib.web.pagination import number_in, page_of
from tasks.lib.web.responses import cleaned, dialog, done, is_refresh

CARDS = 24
MOST_COLUMNS, USUAL_COLUMNS, ENTRIES_PER_COLUMN = 6, 3, 20


def index(request: HttpRequest) -> HttpResponse:
    context, found = _watching(), _matching(request)
    is_of_task = bool(number_in(request, "task"))  # There each session has a card of its own.
    page = page_of(request, found if is_of_task else cards.one_for_each_card(found), CARDS)
    # Sessions at work come first and keep their places, or they would swap at every step.
    page.rows.sort(key=lambda each: 0 if each.state == State.IDLE else -each.pk)
    context["cards"] = cards.cards_of(page.rows, found.none() if is_of_task else found)
    context |= {"page": page, "progress": queries.progress()}
    context |= {"providers": Provider.choices, "states": State.choices, "is_on": MONITOR.get()}
    return render(request, "agents/monitor/index.html", context)


def columns(request: HttpRequest) -> HttpResponse:
    """Show sessions side by side. With none picked, put the latest in the URL, so that the columns stay in place."""
    ids = [int(each[:18]) for each in request.GET.getlist("id") if each.isdecimal()][:MOST_COLUMNS]
    if not ids and (latest := [each.pk for each in _matching(request)[:USUAL_COLUMNS]]):
        return redirect(reverse("monitor_columns", query={"id": latest}))
    context, found = _watching(), MonitoredSession.objects.listed().in_bulk(ids)
    context["columns"] = [
        {
            "session": found[pk],
            "entries": queries.transcript(found[pk], ENTRIES_PER_COLUMN).entries,
            "others": [other for other in found if other != pk],
        }
        for pk in dict.fromkeys(ids)
        if pk in found
    ]
    return render(request, "agents/monitor/columns.html", context)


def totals(request: HttpRequest) -> HttpResponse:
    context = _watching() | {"period": (days := period_in(request)), "periods": PERIODS, "progress": queries.progress()}
    report = queries.totals(days)
    for each in report["providers"]:
        each["label"] = dict(Provider.choices).get(str(each["provider"]), _("Other agents"))
    return render(request, "agents/monitor/totals.html", {**context, **report})


def detail(request: HttpRequest, session_id: int) -> HttpResponse:
    context, row = _watching(session_id), _find(session_id)
    is_ours = queries.is_told_by_runs(row)
    if not is_refresh(request):
        context["conversation"] = conversation.window("session", row.session_id or 0) if is_ours else _window(row)
    newer = Q(active_at__gt=row.active_at) | Q(active_at=row.active_at, pk__gt=row.pk)
    others = MonitoredSession.objects.listed().exclude(pk=row.pk)
    context |= {"newer": others.filter(newer).last(), "older": others.exclude(newer).first()}
    return render(request, "agents/monitor/session.html", context | {"session": row, "is_told_by_runs": is_ours})


def entries(request: HttpRequest, session_id: int) -> HttpResponse:
    seq = request.GET.get("seq", "")
    window = _window(_find(session_id), int(seq[:18]) if seq.isdecimal() else None)
    return render(request, "agents/runs/_entries.html", {"conversation": window})


def stamp(request: HttpRequest) -> HttpResponse:
    return HttpResponse(queries.stamp(number_in(request, "session")), content_type="text/plain")


@require_POST
def make_task(request: HttpRequest, session_id: int) -> HttpResponse:
    return done(request, go_to=services.make_task(_find(session_id)).get_absolute_url())


@require_POST
def resume(request: HttpRequest, session_id: int) -> HttpResponse:
    return done(request, go_to=launching.resume_monitored(_find(session_id)).get_absolute_url())


def diff(request: HttpRequest, session_id: int) -> HttpResponse:
    """Show what has changed in the session's folder. A POST sends the comments on it to the session's agent."""
    row = _find(session_id)
    if request.method == "POST":
        run = review.send_review(row, **cleaned(ReviewForm(request.POST)))
        return done(request, go_to=run.session.get_absolute_url())
    changes = changes_in(place_of(row.folder).checkout)
    return dialog(request, "agents/monitor/diff.html", {"changes": changes, "session": row})


def handoff(request: HttpRequest, session_id: int) -> HttpResponse:
    row = _find(session_id)
    if request.method == "POST":
        fields = cleaned(HandoffForm(request.POST))
        harness_id, _mark, relay = fields.pop("harness_id", "").partition("relay:")
        written = hand_off(row, harness_id, relay=relay, **fields)
        return done(
            request, go_to=(written.process or (written.task if written.run else written.item)).get_absolute_url()
        )
    installed = [each for each in Harness.objects.all() if each.is_available]
    own = row.session and row.session.harness
    installed.sort(key=lambda each: (each == own or provider_of(each) == (row.provider or None), not each.is_default))
    context = {"session": row, "installed": installed, "policies": CHOOSABLE_POLICIES}
    context["is_told_by_runs"] = queries.is_told_by_runs(row)
    ways = [
        each
        for intent in ("start", "relay")
        for each in command_templates.usable(intent)
        if command_templates.is_installed(each)
    ]
    context["relays"] = sorted({each.provider for each in ways})
    return dialog(request, "agents/monitor/handoff.html", context)


def handoff_of_session(request: HttpRequest, session_id: int) -> HttpResponse:
    """Open the handoff dialog from the menu of a task's session, or of a chat."""
    return handoff(request, _monitored(session_id).pk)


def detail_of_session(request: HttpRequest, session_id: int) -> HttpResponse:
    return redirect(_monitored(session_id))


def _monitored(session_id: int) -> MonitoredSession:
    if row := MonitoredSession.objects.listed().filter(session=find(Session, session_id)).first():
        return row
    raise Refused(_("The monitor has found no log of that session on this machine."))


def _find(session_id: int) -> MonitoredSession:
    return find(MonitoredSession.objects.listed(), session_id)


def _matching(request: HttpRequest) -> QuerySet[MonitoredSession]:
    typed = {name: request.GET.get(name, "") for name in ("provider", "state", "project", "q")}
    return queries.matching(task_id=number_in(request, "task"), **typed)


def _watching(session_id: int = 0) -> dict[str, object]:
    """Return the page's stamp. Take it before the rest is read, so that a change meanwhile is not missed."""
    url = reverse("monitor_stamp", query={"session": session_id} if session_id else None)
    return {"watch": {"url": url, "stamp": queries.stamp(session_id)}}


def _window(row: MonitoredSession, before: int | None = None) -> dict[str, object]:
    """Return a page of the log, in the shape of `conversation.window`."""
    passage = passage_of(row, conversation.ENTRIES_PER_PAGE, before)
    first = None if passage.earlier is None else {"run_id": -row.pk, "first_seq": passage.earlier}
    url = reverse("monitored_entries", args=[row.pk])
    return {"parts": [{"entries": passage.entries}], "first": first, "url": url, "follow": None}
