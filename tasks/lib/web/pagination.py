"""Cuts lists into pages without counting them, so a page costs the same in a long list."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from django.db.models import QuerySet
from django.http import HttpRequest

M = TypeVar("M")
MAX_OFFSET = 10**9


@dataclass
class Page(Generic[M]):
    rows: list[M]
    next_url: str = ""
    previous_url: str = ""
    offset: int = 0


def url_at(request: HttpRequest, offset: int) -> str:
    query = request.GET.copy()
    query["offset"] = str(offset)
    return f"{request.path}?{query.urlencode()}"


def number_in(request: HttpRequest, name: str, default: int = 0) -> int:
    typed = request.GET.get(name, "")
    return int(typed[:9]) if typed.isdecimal() else default


def page_of(
    request: HttpRequest, rows: "QuerySet[Any, M] | Sequence[M]", limit: int, offset: int | None = None
) -> Page[M]:
    offset = number_in(request, "offset") if offset is None else offset
    found = list(rows[offset : offset + limit + 1])
    return Page(
        found[:limit],
        next_url=url_at(request, offset + limit) if len(found) > limit else "",
        previous_url=url_at(request, max(offset - limit, 0)) if offset else "",
        offset=offset,
    )
