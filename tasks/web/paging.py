"""Lists are cut into pages without counting them, so a page costs the same in a long list."""

from dataclasses import dataclass
from typing import Generic, TypeVar

from django.db.models import Model, QuerySet
from django.http import HttpRequest

M = TypeVar("M", bound=Model)
MAX_OFFSET = 10**9


@dataclass
class Page(Generic[M]):
    rows: list[M]
    next_url: str = ""
    previous_url: str = ""


def page_of(request: HttpRequest, rows: QuerySet[M], limit: int, offset: int | None = None) -> Page[M]:
    if offset is None:
        typed = request.GET.get("offset", "")
        offset = int(typed[:9]) if typed.isdecimal() else 0

    def url_at(start: int) -> str:
        query = request.GET.copy()
        query["offset"] = str(start)
        return f"{request.path}?{query.urlencode()}"

    found = list(rows[offset : offset + limit + 1])
    return Page(
        found[:limit],
        next_url=url_at(offset + limit) if len(found) > limit else "",
        previous_url=url_at(max(offset - limit, 0)) if offset else "",
    )
