"""Reads Octie's projects, as JSON or as its Markdown export."""

import re

from agentic_site.import_export.drafts import BULLET, Draft, Reading, Record, records_in
from agentic_site.import_export.readers.files import at
from tasks.lib.json_types import JsonObject

KINDS = {"success_criteria": "criterion", "deliverables": "deliverable", "need_fix": "fix"}
FACTS = re.compile(
    r"(?m)^## \[[ xX]\] (.*)\n+\*\*ID\*\*: `(.+?)` \| \*\*Status\*\*: (.+?) \| \*\*Priority\*\*: (\w+).*$"
)
SECTION = re.compile(
    r"(?m)^### (Description|Success Criteria|Deliverables|Need Fix|Blockers|Dependencies|Related Files|Notes) *$"
)
TIME = re.compile(r"(?m)^(?:---\s*\n)?\*\*(Created|Updated|Completed)\*\*: (\S+)")


def read_json(reading: Reading, project: JsonObject, name: str) -> None:
    with at(name):
        _add_all(reading, records_in(list(project["nodes" if "nodes" in project else "tasks"].values()), "tasks"), name)


def read_markdown(reading: Reading, text: str, name: str) -> None:
    parts = FACTS.split(text.replace("\xa0", " "))[1:]
    with at(name):
        _add_all(reading, [_as_in_json(*parts[start : start + 5]) for start in range(0, len(parts), 5)], name)


def _add_all(reading: Reading, tasks: list[Record], name: str) -> None:
    reading.tracker = "Octie"
    parents = {child: str(task.get("id")) for task in tasks for child in task.texts("sub_items")}
    for task in tasks:
        key, blockers = task.text("id"), task.texts("blockers")
        reason = task.text("dependencies") if blockers and len(str(task.get("dependencies"))) <= 1000 else ""
        draft = Draft(
            key,
            f"{name}, {key}",
            task.text("title"),
            task.text("description"),
            status=task.text("status"),
            priority=task.text("priority"),
            parent=parents.get(key, ""),
            waits_on=dict.fromkeys(blockers, reason),
            people=task.people("assignee"),
            checks=[_check(each, kind) for field, kind in KINDS.items() for each in task.records(field)],
            comments=[{"text": task.text("notes")}],
            created=task.text("created_at"),
            updated=task.text("updated_at"),
            metadata=task.rest("edges"),
        )
        reading.add(draft)


def _check(item: Record, kind: str) -> JsonObject:
    text = item.text("text") + (f" ({path})" if (path := item.text("file_path")) else "")
    return {"text": text, "kind": kind, "met": item.get("completed") is True, "evidence": item.text("evidence")}


def _as_in_json(title: str, key: str, status: str, priority: str, body: str) -> Record:
    task = Record(id=key, title=title, status=status, priority=priority)
    task.update({f"{name.lower()}_at": time for name, time in TIME.findall(body)})
    parts = SECTION.split(TIME.split(body)[0])[1:]
    for heading, text in zip(parts[::2], parts[1::2], strict=True):
        name = heading.lower().replace(" ", "_")
        if name in KINDS:
            task[name] = _items(text)
        elif name in ("blockers", "related_files"):
            task[name] = [line.strip("-#` \t") for line in text.strip().splitlines() if line.strip()]
        else:
            task[name] = text
    return task


def _items(text: str) -> list[JsonObject]:
    items: list[JsonObject] = []
    for line in filter(None, map(BULLET.match, text.splitlines())):
        if line[1] is not None:
            words = re.sub(r" `[0-9a-f-]{36}`$", "", line[2].strip())
            words, _arrow, path = words.partition(" → `")
            words = re.sub(r" \[(review|runtime|regression)\]$", "", words)
            items.append({"text": words, "completed": line[1] in ("x", "X"), "file_path": path.rstrip("`")})
        elif items and line[2].startswith("Evidence: "):
            items[-1]["evidence"] = line[2].removeprefix("Evidence: ")
    return items
