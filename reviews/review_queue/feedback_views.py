from collections import defaultdict
from typing import NamedTuple

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from reviews.review_queue import cards, cells, handover, rows
from reviews.review_queue.facets import facet
from reviews.store import index
from tasks.lib.web.pagination import page_of
from tasks.lib.web.responses import done
from tasks.parsing.choices import one_of

CARDS = 25


class Group(NamedTuple):
    name: str
    size: int
    to_carry_out: int
    first: cards.Card


class Listed(NamedTuple):
    card: cards.Card
    group: Group


def index_page(request: HttpRequest) -> HttpResponse:
    stamp = cells.stamp(store := index.current())
    matching = cards.narrowed(every := cards.cards(store), request.GET, "active")
    grouping = one_of([*cards.FACETS, "none"], request.GET.get("group") or "pr", _("Group"))
    groups: dict[str, list[cards.Card]] = defaultdict(list)
    for card in matching:
        groups[cards.FACETS[grouping][1](card) if grouping in cards.FACETS else ""].append(card)
    grouped = [
        Group(name, len(members), sum(map(cards.is_to_carry_out, members)), members[0])
        for name, members in groups.items()
    ]
    page = page_of(request, [Listed(card, each) for each in grouped for card in groups[each.name]], CARDS)
    rows.ask_github(each.card.row for each in page.rows)
    context = {
        "page": page,
        "counts": cards.counts_of(matching),
        "to_carry_out": sum(each.to_carry_out for each in grouped),
        "is_empty": not every,
        "states": cards.STATES,
        "state": request.GET.get("state") or "active",
        "facets": [facet(request, name, label, map(value, every)) for name, (label, value) in cards.FACETS.items()],
        "grouping": grouping,
        "decisions": {"implement": _("Implement"), "decline": _("Decline"), "defer": _("Defer")},
        "problems": cards.problems_in(store),
    }
    return render(request, "reviews/review_queue/feedback.html", context | {"stamp": stamp})


@require_POST
def decide(request: HttpRequest) -> HttpResponse:
    cards.decide(request.POST.get("id", ""), request.POST.get("decision") or None, request.POST.get("pr", ""))
    return done(request)


@require_POST
def carry_out(request: HttpRequest, number: int) -> HttpResponse:
    run = handover.carry_out(request.GET.get("repository", ""), number)
    return done(request, go_to=run.task.get_absolute_url() if run.task else "")
