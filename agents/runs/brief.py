"""What an agent is told about its task."""

from agents.acp.payloads import clip
from tasks.models import Task


def task_brief(task: Task) -> str:
    lines = [f"# Task {task.pk}: {task.title}", f"Status: {task.status}. Priority: {task.priority}."]
    if task.description:
        lines += ["", clip(task.description, 40_000)]
    if task.summary:
        lines += ["", "## Summary so far", task.summary]
    if task.next_steps:
        lines += ["", "## Next steps", *(f"- [{'x' if s['done'] else ' '}] {s['text']}" for s in task.next_steps)]
    if repositories := task.linked_repositories:
        lines += ["", "## Repositories (the user's own checkouts)", *(f"- {each.path}" for each in repositories)]
    if task.group:
        lines += ["", f"## Repository group: {task.group.name}", task.group.description]
        lines += [f"- {each.path}" for each in task.group.repositories.all()]
    if worktrees := task.worktrees.active():
        lines += ["", "## Worktrees", *(f"- {each.path} (branch {each.branch})" for each in worktrees)]
    return "\n".join(lines)


def is_command(prompt: str) -> bool:
    """A slash or dollar command carries its own arguments, so it goes alone."""
    return prompt.lstrip().startswith(("/", "$"))


def with_brief(prompt: str, task: Task) -> str:
    """The first prompt of a session."""
    advice = (
        "Work in the current directory. The `agentic` command reads and updates this task, "
        f"for example `agentic task get {task.pk} --format md`."
    )
    return f"{prompt}\n\n---\n{task_brief(task)}\n\n{advice}"
