"""Reads Task Master's tasks.json."""

from django.utils.translation import gettext as _

from agentic_site.import_export.drafts import Draft, Reading, Record, checks_in, records_in, text_of, with_sections
from agentic_site.import_export.readers.files import at
from tasks.lib.json_types import JsonObject

FIRST_TAG = "master"


def tags_in(document: JsonObject) -> JsonObject:
    """Return each tag's tasks. A file from before Task Master had tags holds one list."""
    if isinstance(document.get("tasks"), list):
        return {FIRST_TAG: document["tasks"]}
    return {tag: each["tasks"] for tag, each in document.items() if isinstance(each, dict) and "tasks" in each}


def read(reading: Reading, tags: JsonObject, name: str) -> None:
    reading.tracker = "Task Master"
    for tag, tasks in tags.items():
        with at(name):
            records = records_in(tasks, "tasks")
        for task in records:
            with reading.one_record(f"{name}, {tag}/{task.get('id')}"):
                subtasks = task.records("subtasks")
                parent = _add(reading, task, name, tag)
                siblings = {text_of(each.get("id")) for each in subtasks}
                for subtask in subtasks:
                    with reading.one_record(f"{name}, {parent.key}.{subtask.get('id')}"):
                        _add(reading, subtask, name, tag, parent, siblings)


def _add(
    reading: Reading, task: Record, name: str, tag: str, parent: Draft | None = None, siblings: set[str] | None = None
) -> Draft:
    def key_of(written: object) -> str:
        """Return a dependency's key. In a subtask, a bare number names a sibling if there is one."""
        is_sibling = parent and isinstance(written, int | float) and text_of(written) in (siblings or ())
        return f"{parent.key}.{written}" if parent and is_sibling else f"{tag}/{text_of(written)}"

    number = task.text("id")
    key = f"{parent.key}.{number.rpartition('.')[2]}" if parent else f"{tag}/{number}"
    waits_on = task.pop("dependencies") if isinstance(task.get("dependencies"), list) else task.texts("dependencies")
    sections = {_("Details"): task.text("details"), _("Test strategy"): task.text("testStrategy")}
    draft = Draft(
        key,
        f"{name}, {key}",
        task.text("title"),
        with_sections(task.text("description"), sections),
        status=task.text("status"),
        priority=task.text("priority") or (parent.priority if parent else ""),
        parent=parent.key if parent else "",
        waits_on=dict.fromkeys(map(key_of, waits_on), ""),
        tags=[*([] if tag == FIRST_TAG else [tag]), *task.texts("tags")],
        checks=checks_in(task.text("acceptanceCriteria")),
        created=task.text("createdAt"),
        updated=task.text("updatedAt"),
        metadata=task.rest("parentId", "parentTaskId"),
    )
    reading.add(draft)
    return draft
