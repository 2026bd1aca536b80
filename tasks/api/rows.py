"""Tasks as plain dicts. A list of any length costs four flat queries, and makes no model objects."""

from collections import defaultdict
from typing import Any

from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from ninja import Field

from tasks.lib.web.api import Paging, as_json
from tasks.models import Involvement, Task, TaskRepository

COLUMNS = (
    *("id", "title", "description", "status", "priority", "deadline", "parent_id", "group_id", "metadata"),
    *("claimed_by", "check_count", "met_count", "open_blockers"),
    *("summary", "next_steps", "context_updated_at", "created_at", "updated_at"),
)
# Higher areas add theirs here.
MORE_COLUMNS: dict[str, Any] = {}
MOST_IDS_LISTED = 1000


class TaskPaging(Paging):
    limit: int = Field(100, ge=1, le=1_000_000)


def task_rows(tasks: QuerySet[Task]) -> list[dict[str, Any]]:
    rows: list[Any] = list(tasks.values(*COLUMNS, **MORE_COLUMNS))
    if not (ids := [row["id"] for row in rows]):
        return rows
    theirs: dict[str, Any] = (
        {"task_id__in": ids} if len(ids) <= MOST_IDS_LISTED else {"task_id__gte": min(ids), "task_id__lte": max(ids)}
    )
    linked: dict[tuple[int, str], list[Any]] = defaultdict(list)
    for pk, name in Task.tags.through.objects.filter(**theirs).order_by("tag__key").values_list("task_id", "tag__name"):
        linked[pk, "tags"].append(name)
    for pk, repository_id in TaskRepository.objects.filter(**theirs).values_list("task_id", "repository_id"):
        linked[pk, "repository_ids"].append(repository_id)
    for pk, role, person_id in Involvement.objects.filter(**theirs).values_list("task_id", "role", "person_id"):
        linked[pk, f"{role}_ids"].append(person_id)
    for row in rows:
        for name in ("tags", "repository_ids", "person_ids", "requester_ids"):
            row[name] = linked.get((row["id"], name), [])
    return rows


def task_row(task: Task) -> dict[str, Any]:
    return task_rows(Task.with_deleted.filter(pk=task.pk))[0]


def task_list(request: HttpRequest, tasks: QuerySet[Task], paging: Paging) -> HttpResponse:
    rows = task_rows(tasks[paging.offset : paging.offset + paging.limit + 1])
    response = HttpResponse(as_json(rows[: paging.limit]), content_type="application/json")
    if len(rows) > paging.limit:
        paging.link_next(request, response)
    return response
