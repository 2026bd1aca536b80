from __future__ import annotations

from agentic_site.cli.client import Api, Failure
from agentic_site.cli.lookups import group_id, repository_id
from agentic_site.cli.output import fields, say, section, table
from agentic_site.cli.tree import PAGED, TASK, Options, arg, field, given, listed, text_or_stdin, verb

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

FIELDS = (
    field("--description", "Markdown; - reads it from standard input", type=text_or_stdin),
    field("--status", "open, in_progress, in_review, blocked, done or cancelled"),
    field("--priority", "low, medium, high or urgent"),
    field("--repository", "its id, name or path; repeat it for several, or give '' for none", action="append"),
    field("--group", "a repository group's id or name, or '' for none"),
    field("--harness-id", "the agent for this task, or '' for the default"),
    field("--budget", "US dollars for all of its runs, or '' for none"),
)


def show_context(task: dict[str, Any], markdown: bool) -> str:
    steps = "\n".join(f"- [{'x' if step['done'] else ' '}] {step['text']}" for step in task["next_steps"])
    return section("Summary", task["summary"], markdown) + section("Next steps", steps, markdown)


def show_task(task: dict[str, Any], markdown: bool) -> str:
    text = f"{'# Task ' if markdown else '#'}{task['id']} {task['title']}\n"
    text += fields("status", "priority", "repository_ids", "group_id", "harness_id", "budget", "updated_at")(
        task, markdown
    )
    text += section("Description", task["description"], markdown) + show_context(task, markdown)
    for name, columns in (
        ("worktrees", ("id", "status", "branch", "path")),
        ("sessions", ("id", "harness_id", "session_id", "label")),
        ("runs", ("id", "kind", "status", "prompt")),
    ):
        text += section(name.title(), table(*columns)(task[name], markdown) if task.get(name) else "", markdown)
    return text


def changes(api: Api, options: Options) -> dict[str, Any]:
    body = given(options, "title", "description", "status", "priority", "harness_id", "summary")
    if "budget" in options:
        body["budget"] = options.budget.strip().removeprefix("$") or None
    if "repository" in options:
        body["repository_ids"] = [repository_id(api, name) for name in options.repository if name]
    if "group" in options:
        body["group_id"] = group_id(api, options.group) if options.group else None
    if "step" in options:
        body["next_steps"] = [
            {"text": step.removeprefix("[x] "), "done": step.startswith("[x] ")} for step in options.step if step
        ]
    return body


@verb(
    arg("--status"),
    arg("--priority"),
    arg("--repository", "its id, name or path"),
    arg("--query -q", "words in the title, description or summary"),
    *PAGED,
    show=table("id", "status", "priority", "title"),
)
def list_(api: Api, options: Options) -> object:
    """List tasks, last changed first."""
    repository = options.repository and repository_id(api, options.repository)
    filters = given(options, "status", "priority")
    return listed(api, options, "/tasks", q=options.query, repository_id=repository, **filters)


@verb(TASK, show=show_task)
def get(api: Api, options: Options) -> object:
    """Show a task with its worktrees and latest runs."""
    return api.get(f"/tasks/{options.task}")


@verb(arg("--title", required=True), *FIELDS, show=show_task)
def create(api: Api, options: Options) -> object:
    """Create a task."""
    return api.post("/tasks", changes(api, options))


@verb(
    TASK,
    field("--title"),
    *FIELDS,
    field("--summary", "where the task stands", type=text_or_stdin),
    field("--step", "a next step, with '[x] ' first if done; repeat it. Replaces the list", action="append"),
    show=show_task,
)
def update(api: Api, options: Options) -> object:
    """Change the fields that you give."""
    if not (body := changes(api, options)):
        raise Failure("Name a field to change; “agentic task update --help” lists them.")
    return api.patch(f"/tasks/{options.task}", body)


@verb(TASK)
def delete(api: Api, options: Options) -> None:
    """Delete a task, after saving a checkpoint of each worktree."""
    api.delete(f"/tasks/{options.task}")
    say(f"Deleted task {options.task}. Undo with: agentic task restore {options.task}")


@verb(TASK, show=show_task)
def restore(api: Api, options: Options) -> object:
    """Bring back a deleted task and its worktrees."""
    return api.post(f"/tasks/{options.task}/restore")


@verb(TASK, *PAGED, show=table("created_at", "client", "actor", "message"))
def timeline(api: Api, options: Options) -> object:
    """List what happened to a task, newest first."""
    return listed(api, options, f"/tasks/{options.task}/timeline")
