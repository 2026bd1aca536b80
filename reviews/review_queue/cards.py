"""Builds the feedback page's cards, and stores the decision on each."""

import contextlib
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from django.db import transaction
from django.http import QueryDict
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from reviews.review_queue.filters import chosen
from reviews.review_queue.models import Undecided
from reviews.review_queue.rows import Row, ask_github, queue
from reviews.store import index
from reviews.store.feedback import DECISIONS, PENDING, Analysis, read_analysis, stem_of, write_decision
from reviews.store.files import Unreadable
from reviews.store.layout import Problem
from tasks.lib import provenance
from tasks.lib.errors import NotFound, Refused
from tasks.lib.translatable import StrOrPromise
from tasks.parsing.choices import one_of
from tasks.services.timeline import record

ANCHORS = {"comment": "discussion_r", "review": "pullrequestreview-", "conversation": "issuecomment-"}
MOST_SECTIONS = 50


@dataclass
class Card:
    analysis: Analysis
    row: Row

    def __getattr__(self, name: str) -> Any:  # noqa: ANN401 - it stands in for each field of its analysis
        return getattr(self.analysis, name)

    @property
    def state(self) -> str:
        return "closed" if self.row.is_closed else self.row.facts["state"].lower()

    @property
    def pr_url(self) -> str:
        return self.row.url

    @property
    def comment_url(self) -> str:
        kind, _dash, number = self.analysis.feedback_id.partition("-")
        return self.pr_url and self.pr_url + (
            f"#{ANCHORS[kind]}{number}" if kind in ANCHORS and number.isdecimal() else ""
        )

    @property
    def written_at(self) -> datetime | None:
        with contextlib.suppress(ValueError):
            return datetime.fromisoformat(self.analysis.created_at or "")
        return None

    @property
    def listed_sections(self) -> list[tuple[str, str]]:
        """The sections as pairs, since a template would take a section named “items” for the method."""
        return list(self.analysis.sections.items())[:MOST_SECTIONS]

    @property
    def pull(self) -> str:
        return self.row.name

    @property
    def stem(self) -> str:
        return stem_of(self.analysis.name)


# What cards are filtered and grouped by.
FACETS: dict[str, tuple[StrOrPromise, Callable[[Card], str]]] = {
    "pr": (gettext_lazy("Pull request"), lambda card: card.pull),
    "repository": (gettext_lazy("Repository"), lambda card: card.row.repository),
    "author": (gettext_lazy("Author"), lambda card: card.author),
    "recommendation": (gettext_lazy("Recommendation"), lambda card: card.recommendation),
    "status": (gettext_lazy("Status"), lambda card: card.status),
    "kind": (gettext_lazy("Type"), lambda card: card.kind),
}
STATES = {"active": gettext_lazy("Active PRs"), "closed": gettext_lazy("Closed PRs"), "all": gettext_lazy("All PRs")}


def cards(store: index.Index) -> list[Card]:
    """List the store's feedback as cards, the undecided ones first."""
    entries = [each for each in store.entries.values() if each.feedback]
    rows = (
        {id(row.stored): row for row in queue(index.Index(entries={each.folder.place: each for each in entries}))}
        if entries
        else {}
    )
    found = [Card(analysis, rows[id(each.stored)]) for each in entries for analysis in each.feedback]
    return sorted(
        found,
        key=lambda card: (
            bool(card.decision),
            card.repo.lower(),
            card.row.number,
            card.created_at or "",
            card.feedback_id,
        ),
    )


def narrowed(found: list[Card], query: QueryDict, usual_state: str = "all") -> list[Card]:
    state = one_of(list(STATES), query.get("state") or usual_state, _("State"))
    wanted = {name: words for name in FACETS if (words := chosen(query, name))}
    return [
        card
        for card in found
        if state in ("all", "closed" if card.state == "closed" else "active")
        and all((FACETS[name][1](card).lower() or "none") in words for name, words in wanted.items())
    ]


def counts_of(found: list[Card]) -> dict[str, int]:
    statuses = Counter(card.status for card in found)
    return {each: statuses[each] for each in (PENDING, *DECISIONS)} | {
        "to_run": sum(card.run_state == "awaiting" for card in found)
    }


def is_to_carry_out(card: Card) -> bool:
    return card.run_state == "awaiting" and card.decision != "defer"


def problems_in(store: index.Index) -> list[Problem]:
    return [*store.problems, *(each for entry in store.entries.values() for each in entry.unread.values())]


def find_card(feedback_id: str, pull: str = "") -> Card:
    """Find a card by its file's name, else by the id in it. `pull` tells two with one id apart."""
    store = index.current(is_forced=True)
    among = [card for card in cards(store) if pull.lower() in ("", card.pull.lower())]
    found = [card for card in among if card.stem == feedback_id] or [
        card for card in among if feedback_id.lower() in (card.stem.lower(), card.feedback_id.lower())
    ]
    if len(found) > 1:
        facts = {"id": feedback_id, "names": ", ".join(card.pull for card in found[:5])}
        raise Refused(_("Several have the id %(id)s; name its pull request, one of: %(names)s.") % facts)
    if found:
        return found[0]
    for problem in (
        each for entry in store.entries.values() for name, each in entry.unread.items() if stem_of(name) == feedback_id
    ):
        raise Unreadable(f"{problem.path}: {problem.cause}")
    raise NotFound(_("There is no feedback “%(id)s”; list it to find the right id.") % {"id": feedback_id})


def decide(feedback_id: str, decision: str | None, pull: str = "") -> Card:
    provenance.require_person(_("Only a person can decide on feedback."))
    card = find_card(feedback_id, pull)
    write_decision(card.folder, card.name, decision and one_of(DECISIONS, decision, _("Decision")))
    index.forget()
    with transaction.atomic():
        message = _("Decided “%(decision)s” on %(id)s of %(pull)s") if decision else _("Reset %(id)s of %(pull)s")
        record("feedback_decided", message % {"decision": decision, "id": card.feedback_id, "pull": card.pull})
    mirror()
    return Card(read_analysis(card.folder, card.name), card.row)


def mirror(store: index.Index | None = None) -> None:
    """Bring the inbox's count of undecided feedback up to date with the store."""
    waiting = [card for card in cards(store or index.current()) if not card.decision and card.state != "closed"]
    ask_github(card.row for card in waiting)  # It may have been closed.
    counts, names = Counter(card.row.key for card in waiting), {card.row.key: card.pull for card in waiting}
    if dict(Undecided.objects.values_list("key", "count")) == counts:
        return
    with transaction.atomic():
        for each in Undecided.objects.all():
            if counts[each.key] > each.count or not counts[each.key]:  # More of it undoes a dismissal, by a new id.
                each.delete()
        for key, count in counts.items():
            Undecided.objects.update_or_create(key=key, defaults={"count": count, "name": names[key]})
        record(
            "feedback_counted", _("%(count)s of your reviewers’ comments await a decision") % {"count": len(waiting)}
        )
