"""What every app's API routes share: who may call them, strict bodies, and paging."""

from collections.abc import Sequence
from typing import Any

from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.utils.translation import gettext as _
from ninja import Field, Schema
from ninja.security import HttpBearer
from ninja.utils import check_csrf
from pydantic import ConfigDict
from pydantic_core import to_json

from tasks.lib import provenance
from tasks.lib.errors import Forbidden
from tasks.lib.json_types import JsonObject
from tasks.lib.web.pagination import MAX_OFFSET, M, page_of, url_at


def as_json(data: object) -> bytes:
    """Encode JSON four times as fast as Django does. A value of unknown type is taken for a lazy translation."""
    return to_json(data, fallback=str)


class Anyone(HttpBearer):
    """Admits a person or an agent. The access middleware has already identified them."""

    def __call__(self, request: HttpRequest) -> provenance.Provenance:
        # ninja exempts its views from CSRF. A bearer token still passes: the middleware marks those requests.
        if check_csrf(request):
            raise Forbidden(_("A request that relies on the login cookie needs the X-CSRFToken header."))
        return provenance.current()

    def authenticate(self, request: HttpRequest, token: str) -> None:
        """Do nothing: ninja requires this method, but `__call__` decides."""


class Person(Anyone):
    def __call__(self, request: HttpRequest) -> provenance.Provenance:
        provenance.require_person(
            _("Only a person can do this (%(method)s %(path)s); propose it in your reply instead.")
            % {"method": request.method, "path": request.path}
        )
        return super().__call__(request)


# A route is for people only, unless it says `auth=agents_too`.
people_only = Person()
agents_too = Anyone()


class Body(Schema):
    """A request body. A misspelt key is refused, not dropped."""

    model_config = ConfigDict(extra="forbid")

    def given(self) -> JsonObject:
        """Return only the keys that were sent."""
        return {name: value for name, value in self.model_dump().items() if name in self.model_fields_set}


class Paging(Schema):
    limit: int = Field(100, ge=1, le=1000)
    offset: int = Field(0, ge=0, le=MAX_OFFSET)

    def link_next(self, request: HttpRequest, response: HttpResponse) -> None:
        response["Link"] = f'<{url_at(request, self.offset + self.limit)}>; rel="next"'

    def of(self, rows: "QuerySet[Any, M] | Sequence[M]", request: HttpRequest, response: HttpResponse) -> list[M]:
        page = page_of(request, rows, self.limit, self.offset)
        if page.next_url:
            self.link_next(request, response)
        return page.rows
