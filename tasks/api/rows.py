"""Serializes tasks for the API. A list of any length costs a few flat queries, and makes no model objects."""

from collections import defaultdict

from django.db.models import QuerySet
from django.db.models.expressions import Combinable
from django.http import HttpRequest, HttpResponse
from ninja import Field

from tasks.api.schemas import TaskOut
from tasks.lib.json_types import JsonObject
from tasks.lib.web.api import Paging, as_json
from tasks.models import Involvement, Task, TaskRepository
from tasks.overview import MOST_IDS_LISTED, Overview

COLUMNS = [field.attname for field in Task._meta.concrete_fields if field.attname in TaskOut.model_fields]
# Higher apps add their columns here, by name.
MORE_COLUMNS: dict[str, Combinable] = {}


class TaskPaging(Paging):
    limit: int = Field(100, ge=1, le=1_000_000)


def task_rows(tasks: QuerySet[Task], overview: Overview | None = None) -> list[JsonObject]:
    rows = list(tasks.values(*COLUMNS, **MORE_COLUMNS))
    if not (ids := [row["id"] for row in rows]):
        return rows
    theirs: dict[str, object] = (
        {"task_id__in": ids} if len(ids) <= MOST_IDS_LISTED else {"task_id__gte": min(ids), "task_id__lte": max(ids)}
    )
    linked: dict[tuple[int, str], list[int | str]] = defaultdict(list)
    for pk, name in Task.tags.through.objects.filter(**theirs).order_by("tag__key").values_list("task_id", "tag__name"):
        linked[pk, "tags"].append(name)
    for pk, repository_id in TaskRepository.objects.filter(**theirs).values_list("task_id", "repository_id"):
        linked[pk, "repository_ids"].append(repository_id)
    for pk, role, person_id in Involvement.objects.filter(**theirs).values_list("task_id", "role", "person_id"):
        linked[pk, f"{role}_ids"].append(person_id)
    stages = (overview or Overview()).stages_of({row["id"]: row["status"] for row in rows})
    for row in rows:
        row["stage"] = stages[row["id"]]
        for name in ("tags", "repository_ids", "person_ids", "requester_ids"):
            row[name] = linked.get((row["id"], name), [])
    return rows


def task_row(task: Task, overview: Overview | None = None) -> JsonObject:
    return task_rows(Task.with_deleted.filter(pk=task.pk), overview)[0]


def task_list(request: HttpRequest, tasks: QuerySet[Task], paging: Paging) -> HttpResponse:
    rows = task_rows(tasks[paging.offset : paging.offset + paging.limit + 1], Overview.of(request))
    response = HttpResponse(as_json(rows[: paging.limit]), content_type="application/json")
    if len(rows) > paging.limit:
        paging.link_next(request, response)
    return response
