"""The API routes of tags."""

from django.http import HttpRequest, HttpResponse
from ninja import Query, Router, Schema, Status

from tasks.lib.web.api import Body, Paging, agents_too
from tasks.models import Tag
from tasks.services import tags

router = Router(tags=["tasks"])


class TagOut(Schema):
    name: str
    count: int


class TagIn(Body):
    name: str


@router.get("/tags", response=list[TagOut], auth=agents_too)
def list_tags(request: HttpRequest, response: HttpResponse, paging: Query[Paging]) -> list[Tag]:
    """Lists the tags in use, with the number of their tasks."""
    in_use = tags.counted_tags().filter(count__gt=0)  # type: ignore[misc]
    return paging.of(in_use.order_by("key"), request, response)


@router.patch("/tags/{path:tag}", response=TagOut)
def rename_tag(request: HttpRequest, tag: str, body: TagIn) -> Tag:
    """Renames a tag on every task. If another tag has the new name, the two are merged."""
    return tags.counted_tags().get(pk=tags.rename_tag(tags.find_tag(tag), body.name).pk)


@router.delete("/tags/{path:tag}", response={204: None})
def delete_tag(request: HttpRequest, tag: str) -> Status[None]:
    """Takes a tag off every task."""
    tags.delete_tag(tags.find_tag(tag))
    return Status(204, None)
