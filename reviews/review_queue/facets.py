"""The menus that narrow a list by several values of one field."""

from collections import Counter
from collections.abc import Iterable

from django.http import HttpRequest

from reviews.review_queue.filters import chosen

MOST_CHOICES = 100


def facet(request: HttpRequest, name: str, label: object, values: Iterable[str]) -> dict[str, object]:
    """Build one menu. Each choice links to this page with that value turned on or off."""
    spelled, counts, picked = {}, Counter[str](), chosen(request.GET, name)
    for value in filter(None, values):
        spelled[value.lower()] = value
        counts[value.lower()] += 1

    def choice(value: str) -> dict[str, object]:
        query = request.GET.copy()
        query.setlist(name, sorted(picked ^ {value}))
        query.pop("offset", None)
        url = f"{request.path}?{query.urlencode()}"
        return {"label": spelled.get(value, value), "count": counts[value], "url": url, "is_picked": value in picked}

    offered = picked | {value for value, _count in counts.most_common(MOST_CHOICES)}
    return {"name": name, "label": label, "choices": list(map(choice, sorted(offered)))}
