"""Builds cards from the rows of the JSON export. A card is a task with its checks, comments and links."""

from collections.abc import Callable, Iterable

from agentic_site.import_export.tables import Row

CHECK_DEFAULTS = {"kind": "criterion", "actor": "human"}


def cards(rows: Callable[[str], Iterable[Row]], only: set[int] | None = None) -> list[Row]:
    """Return the cards in order of id, without empty fields or links to tasks that are not among them."""
    tasks = [each for each in rows("tasks.Task") if not each["deleted_at"] and (only is None or each["id"] in only)]
    ids = {task["id"] for task in tasks}
    found = {task["id"]: _card(task, ids) for task in tasks}

    def hanging(label: str, on: str = "task_id") -> Iterable[tuple[Row, Row]]:
        return ((found[row[on]], row) for row in rows(label) if row[on] in found and not row.get("removed_at"))

    tags = {tag["id"]: tag["name"] for tag in rows("tasks.Tag")}
    people = {each["id"]: each["name"] for each in rows("tasks.Person") if not each["removed_at"]}
    for card, link in hanging("tasks.Task_tags"):
        card["tags"] = sorted([*card["tags"], tags[link["tag_id"]]], key=str.casefold)
    for card, link in hanging("tasks.Involvement"):
        if name := people.get(link["person_id"]):
            card["people" if link["role"] == "person" else "requesters"].append(name)
    for card, link in hanging("tasks.Dependency", "after_id"):
        if (before := link["before_id"]) in ids:
            card["waits_on"].append({"id": before, "reason": link["reason"]} if link["reason"] else before)
    for card, check in hanging("tasks.Check"):
        facts = {name: check[name] for name in ("text", "kind", "command", "evidence", "actor")}
        facts = {name: value for name, value in facts.items() if value and value != CHECK_DEFAULTS.get(name)}
        card["checks"].append(facts | {"met": bool(check["met_at"])})
    for card, comment in hanging("tasks.Comment"):
        card["comments"].append(
            {"created": comment["created_at"], "actor": comment["actor"], "text": _text(comment["text"])}
        )
    return [{name: value for name, value in card.items() if value} for card in found.values()]


def _card(task: Row, ids: set[int]) -> Row:
    # Only what was set. What follows from checks and links would change many files for one edit.
    stage = "in_review" if task["submitted_at"] else "in_progress" if task["started_at"] else "open"
    return {
        "id": task["id"],
        "title": task["title"],
        "status": task["resolution"] or stage,
        "held": task["held"],
        "priority": task["priority"],
        "created": task["created_at"],
        "deadline": task["deadline"],
        "parent": task["parent_id"] if task["parent_id"] in ids else None,
        **{name: [] for name in ("waits_on", "tags", "people", "requesters", "checks")},
        "summary": _text(task["summary"]).strip(),
        "next_steps": [{"text": step["text"].strip(), "done": step["done"]} for step in task["next_steps"]],
        "metadata": task["metadata"],
        "comments": [],
        "description": _text(task["description"]),
    }


def _text(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n").lstrip("\n").rstrip()
