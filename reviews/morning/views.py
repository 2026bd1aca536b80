"""The morning review's page. Its list is live; a task's card is not, so nothing changes under its reader."""

from collections import Counter

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from reviews.diffs.views import diff_context
from reviews.landing.train.results import latest_trial
from reviews.morning import releases, services
from reviews.morning.cards import card_of
from reviews.morning.entries import Entry, entries, entry_of
from reviews.morning.models import Approval
from reviews.morning.progress import State, progress
from reviews.panels import add_last_steps
from tasks.lib.errors import find
from tasks.lib.web.responses import done, is_refresh
from tasks.models import Task


def page(request: HttpRequest) -> HttpResponse:
    """Show the task that `?task=` names, or the list for `?list`, or else the first task that is not approved."""
    found, asked = entries(), request.GET.get("task")
    shown = (each for each in found if (str(each.task.pk) == asked if asked else not each.is_approved))
    entry = None if "list" in request.GET else next(shown, None)
    approvals = [each.approval for each in found if each.approval and each.is_approved]
    finishes, released = Counter(each.finish for each in approvals), progress()
    context: dict[str, object] = {
        "entries": found,
        "approved_count": len(approvals),
        "finishes": [(label, finishes[value]) for value, label in Approval.Finish.choices if finishes[value]],
        "released": released,
        "is_landing": any(each.state == State.LANDING for each in released),
        "entry": entry,
        "is_refresh": is_refresh(request),
        "shown_id": entry.task.pk if entry else asked,
    }
    if entry and not is_refresh(request):
        context |= _card_context(entry)
    return render(request, "reviews/morning/review.html", context)


def card(request: HttpRequest, task_id: int) -> HttpResponse:
    return render(request, "reviews/morning/_card.html", _card_context(entry_of(find(Task, task_id))))


@require_POST
def approve(request: HttpRequest, task_id: int) -> HttpResponse:
    services.approve(find(Task, task_id), request.POST.get("expected", ""))
    return done(request)


@require_POST
def take_back(request: HttpRequest, task_id: int) -> HttpResponse:
    services.take_back(find(Task, task_id))
    return done(request)


@require_POST
def send_back(request: HttpRequest, task_id: int) -> HttpResponse:
    services.send_back(find(Task, task_id), request.POST.get("note", ""))
    return done(request, _("Sent #%(id)s back to its agent.") % {"id": task_id})


@require_POST
def land(request: HttpRequest) -> HttpResponse:
    releases.land_approved()
    return done(request)


def _card_context(entry: Entry) -> dict[str, object]:
    card = card_of(entry)
    add_last_steps(card.checks)
    context = diff_context(entry.task, card.comparisons) | {"entry": entry, "shown_id": entry.task.pk, "card": card}
    return context | {"review": card.submission and card.submission.review, "trial": latest_trial(entry.task)}
