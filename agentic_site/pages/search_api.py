from django.http import HttpRequest, HttpResponse
from django.utils.translation import gettext as _
from ninja import Query, Router, Schema

from tasks.lib.web.api import Paging, agents_too
from tasks.parsing.choices import one_of
from tasks.search import index

router = Router(tags=["search"])


class HitOut(Schema):
    kind: str
    id: int
    task_id: int | None
    title: str
    status: str | None
    snippet: str
    url: str


@router.get("/search", response=list[HitOut], auth=agents_too)
def search(
    request: HttpRequest, response: HttpResponse, paging: Query[Paging], q: str = "", kind: str = ""
) -> list[dict[str, object]]:
    """Searches tasks, items, comments and transcripts, best first. Any text is a valid query."""
    hits = index.search(q, kind and one_of(list(index.KINDS), kind, _("Kind")), paging.limit + 1, paging.offset)
    if len(hits) > paging.limit:
        paging.link_next(request, response)
    return [
        {
            "kind": hit.kind.name,
            "id": hit.document.object_id,
            "task_id": hit.document.task_id,
            "title": hit.title,
            "status": hit.document.task.status if hit.document.task else None,
            "snippet": "".join(text for text, _is_match in hit.pieces),
            "url": hit.url,
        }
        for hit in hits[: paging.limit]
    ]
