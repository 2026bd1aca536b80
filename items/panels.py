"""Builds the items' part of the task page's context."""

from datetime import timedelta

from django.db import transaction
from django.db.models import Count, Q
from django.http import HttpRequest
from django.utils import timezone

from items.models.item import VIEWS, Item, Source
from items.news import news_by_item
from items.refresh.queue import want
from tasks.lib.web.pagination import page_of
from tasks.lib.web.responses import is_refresh
from tasks.models import Task

MOST_VIEWED = 10
FRESH = timedelta(seconds=20)


def task_panels(request: HttpRequest, task: Task, tab: str) -> dict[str, object]:
    links = task.associations.live()
    of_views = {
        view: Count("pk", filter=Q(item__source=Source.GITHUB, item__kind=kind)) for view, kind in VIEWS.items()
    }
    fetching = Count("pk", filter=Q(item__wanted_at__isnull=False))
    counts = links.aggregate(item_count=Count("pk"), fetching=fetching, **of_views)
    views = [view for view in VIEWS if counts.pop(view)]
    panels = {**counts, "views": views, "view": "", "news": news_by_item(task) if counts["item_count"] else []}
    if (view := request.GET.get("view", "").lower()) in views:
        panels |= {"view": view, "viewed_items": _viewed(task, view, is_opened=not is_refresh(request))}
    if tab == "context":
        panels["page"] = page_of(request, links.light(), 50)
    return panels


def _viewed(task: Task, view: str, is_opened: bool) -> list[Item]:
    """Return the items of a task's view. Opening it has them fetched again, and the page does not wait for that."""
    links = task.associations.live().filter(item__source=Source.GITHUB, item__kind=VIEWS[view])
    items = [link.item for link in links.select_related("item").defer("item__messages", "item__sync")[:MOST_VIEWED]]
    for item in items if is_opened else []:
        tried_at = max(filter(None, [item.fetched_at, item.failed_at]), default=None)
        if not (item.is_pending or item.is_content_pasted or (tried_at and timezone.now() - tried_at < FRESH)):
            with transaction.atomic():
                want(item)
    return items
