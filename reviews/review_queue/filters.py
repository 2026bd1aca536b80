"""Filters the review queue by state, repository, author and words."""

from collections.abc import Callable
from operator import itemgetter

from django.http import QueryDict
from django.utils.translation import gettext_lazy as _

from reviews.review_queue.rows import Row
from tasks.parsing.choices import one_of
from tasks.search.normalization import fold

# One whose state is not known counts as open, so that it does not vanish.
STATES: dict[str, Callable[[Row], bool]] = {
    "open": lambda row: not row.is_closed,
    "draft": lambda row: row.facts["draft"] and not row.is_closed,
    "merged": lambda row: row.facts["state"] == "MERGED",
    "closed": lambda row: row.facts["state"] == "CLOSED",
    "all": lambda row: True,
}
STATE_LABELS = {
    "open": _("Open"),
    "draft": _("Draft"),
    "merged": _("Merged"),
    "closed": _("Closed"),
    "all": _("Any status"),
}


def chosen(query: QueryDict, name: str) -> set[str]:
    """Return the values of a query parameter that is repeated, or has commas."""
    return {word.strip().lower() for each in query.getlist(name) for word in each.split(",") if word.strip()}


def narrowed(rows: list[Row], query: QueryDict, usual_state: str = "all") -> list[Row]:
    has_state = STATES[one_of(list(STATES), query.get("state") or usual_state, str(_("State")))]
    repositories, authors, words = (
        chosen(query, "repository"),
        chosen(query, "author"),
        fold(query.get("q", "")).split()[:20],
    )
    return [
        row
        for row in rows
        if has_state(row)
        and (not repositories or row.repository.lower() in repositories)
        and (not authors or row.facts["author"].lower() in authors)
        and (not words or all(map(_text_of(row).__contains__, words)))
    ]


def _text_of(row: Row) -> str:
    facts = itemgetter("title", "author", "state", "head_branch", "base_branch", "last_comment_by")(row.facts)
    verdicts = [each.verdict for each in row.stored.steps.values()]
    return fold(
        " ".join(
            [
                row.name,
                row.readiness,
                row.request_source,
                row.stored.head_commit,
                *facts,
                *row.facts["labels"],
                *verdicts,
            ]
        )
    )
