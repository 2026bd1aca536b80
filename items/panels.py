"""This area's parts of the task page."""

from typing import Any

from django.db.models import Count, Q
from django.http import HttpRequest

from items.news import news_of
from items.services.issues import origin_issues, repositories_on_github
from tasks.models import Task
from tasks.web.paging import page_of


def task_panels(request: HttpRequest, task: Task, tab: str) -> dict[str, Any]:
    links = task.associations.live()
    counts = links.aggregate(item_count=Count("pk"), fetching=Count("pk", filter=Q(item__wanted_at__isnull=False)))
    panels = {**counts, "news": news_of(task) if counts["item_count"] else []}
    if tab == "context":
        panels["page"] = page_of(request, links.light(), 50)
        panels["files_at_once"] = len(repositories_on_github(task)) == 1 and not origin_issues(task).exists()
    return panels
