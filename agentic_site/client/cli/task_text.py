"""Tasks, checks and snapshots as text."""

from agentic_site.client.cli.output import fields, section, table
from agentic_site.client.http import JsonObject

LINKED = ("id", "status", "title", "reason")
TABLES = {
    "before": ("Comes after", LINKED),
    "after": ("Comes before", LINKED),
    "subtasks": ("Subtasks", LINKED[:3]),
    "items": ("Items", ("id", "source", "state", "title", "url")),
    "worktrees": ("Worktrees", ("id", "status", "branch", "path")),
    "changes": ("Changes", ("id", "status", "change_class", "title")),
    "sessions": ("Sessions", ("id", "harness_id", "session_id", "label")),
    "runs": ("Runs", ("id", "kind", "status", "prompt")),
}
show_tasks = table("id", "status", "stage", "priority", "deadline", "title", "tags")


def next_step(task: JsonObject) -> str:
    """Say why a task waits for a person, and what to do next."""
    action = task.get("next_action")
    return f"{task.get('stage_reason', '')} Next: {action['label']}.".strip() if action else ""


def show_context(task: JsonObject, markdown: bool) -> str:
    steps = "\n".join(f"- [{'x' if step['done'] else ' '}] {step['text']}" for step in task["next_steps"])
    return section("Summary", task["summary"], markdown) + section("Next steps", steps, markdown)


def show_checks(checks: list[JsonObject], markdown: bool) -> str:
    def line(check: JsonObject) -> str:
        command = check["command"] and f"$ {check['command']}"
        evidence = "".join(f"\n      {each}" for each in f"{command}\n{check['evidence']}".strip().splitlines())
        return f"- [{'x' if check['met'] else ' '}] {check['id']}, {check['kind']}: {check['text']}{evidence}"

    return "\n".join(map(line, checks))


def show_comments(comments: list[JsonObject], markdown: bool) -> str:
    return "\n\n".join(
        f"{each['id']}, {each['actor']}, {each['created_at'][:10]}:\n{each['text']}" for each in comments
    )


def show_tables(task: JsonObject, markdown: bool) -> str:
    task = task | {"items": [link["item"] for link in task.get("associations", [])]}
    filled = [
        (title, table(*columns)(task[name], markdown)) for name, (title, columns) in TABLES.items() if task.get(name)
    ]
    return "".join(section(title, text, markdown) for title, text in filled)


def show_task(task: JsonObject, markdown: bool) -> str:
    names = {role: [person["name"] for person in task.get(role, [])] for role in ("people", "requesters")}
    shown = "status stage priority deadline tags parent_id claimed_by people requesters group_id harness_id budget"
    repositories = "repositories" if "repositories" in task else "repository_ids"
    text = f"{'# Task ' if markdown else '#'}{task['id']} {task['title']}\n"
    text += fields(*shown.split(), "metadata", repositories, "updated_at")(task | names, markdown)
    text += f"\n\n{next_step(task)}".rstrip()
    text += section("Description", task["description"], markdown)
    text += section("Checks", show_checks(task.get("checks", []), markdown), markdown) + show_context(task, markdown)
    text += section("Comments", show_comments(task.get("comments", []), markdown), markdown) + show_tables(
        task, markdown
    )
    return text + section("Advice", "\n".join(f"- {each}" for each in task.get("advice", [])), markdown)


def show_undoable(snapshot: JsonObject, markdown: bool) -> str:
    return f"{snapshot['label']}. Undo with: agentic history restore {snapshot['id']}"
