"""Finds which tasks of a source are here already."""

from collections import defaultdict
from dataclasses import dataclass, field
from datetime import datetime

from django.db.models import Q

from agentic_site.import_export.drafts import Draft
from agentic_site.import_export.models import Import, Origin
from tasks.models import Task


@dataclass
class Known:
    series: int | None = None
    # By key: the task's id here, and the digest of what was imported, if that is known.
    tasks: dict[str, tuple[int, str]] = field(default_factory=dict)


def imported_before(record: Import, tracker: str, drafts: list[Draft]) -> Known:
    """Return the tasks that earlier imports of the same project brought, wherever that project lies now.

    Ids such as TASK-1 are in every project. Two are the same project if most of the smaller one's ids have the same
    titles in both, or, at the same path, if any has.
    """
    earlier = Origin.objects.filter(brought_by__tracker=tracker).filter(
        Q(brought_by__state=Import.State.DONE) | Q(task__deleted_at=None)
    )
    by_series: dict[int | None, dict[str, tuple[str, int, str]]] = defaultdict(dict)
    for series, key, title, task_id, digest in earlier.values_list(
        "brought_by__series", "key", "title", "task_id", "digest"
    ):
        by_series[series][key] = (title, task_id, digest)
    at_same_path = set(
        Import.objects.filter(path=record.path, state=Import.State.DONE).values_list("series", flat=True)
    )
    best, most = Known(), 0
    for series, origins in by_series.items():
        shared = [each for each in drafts if each.key in origins]
        has_uuid = any(len(each.key) == 36 and each.key.count("-") == 4 for each in shared[:1])
        same = sum(has_uuid or origins[each.key][0] == each.title for each in shared)
        if same > most and (has_uuid or series in at_same_path or 2 * same > min(len(origins), len(drafts))):
            best, most = Known(series, {key: origin[1:] for key, origin in origins.items()}), same
    return best


def exported_from_here(drafts: list[tuple[Draft, datetime]], to_the_second: bool) -> dict[str, tuple[int, str]]:
    """Match the drafts of our own export to tasks here, by their time of creation and their id or title."""
    tasks = Task.with_deleted.order_by("-pk")
    undone = [
        range(own["from"], own["to"] + 1)
        for rows in Import.objects.filter(state=Import.State.UNDONE).values_list("rows", flat=True)
        if (own := rows.get("tasks.Task"))
    ]
    by_id, by_title = {}, defaultdict(list)
    for pk, title, created, deleted in tasks.values_list("pk", "title", "created_at", "deleted_at"):
        if not deleted or not any(pk in ids for ids in undone):
            created = created.replace(microsecond=0) if to_the_second else created
            by_id[str(pk), created] = pk
            by_title[title, created].append(pk)
    # A sheet's dates may be whole days, and then another list's row 1 could pass for task 1.
    found = {} if to_the_second else {each.key: by_id[each.key, at] for each, at in drafts if (each.key, at) in by_id}
    taken = set(found.values())
    for draft, created in drafts:
        namesakes = by_title[draft.title, created]
        while namesakes and draft.key not in found:
            if (pk := namesakes.pop()) not in taken:
                found[draft.key] = pk
    return {key: (pk, "") for key, pk in found.items()}
