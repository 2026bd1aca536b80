"""What an agent is told about its task."""

from django.utils import timezone

from agents.acp.payloads import clip
from tasks.models import Task

RECENT = 20


def task_brief(task: Task) -> str:
    lines = [f"# Task {task.pk}: {task.title}", f"Status: {task.status}. Priority: {task.priority}."]
    if task.deadline:
        lines.append(f"Deadline: {timezone.localtime(task.deadline):%Y-%m-%d %H:%M}.")
    if tags := task.tag_names:
        lines.append(f"Tags: {', '.join(tags)}.")
    if task.description:
        lines += ["", clip(task.description, 40_000)]
    if checks := task.checks.all():
        lines += ["", "## Checks (tick one with `agentic check tick ID --evidence TEXT`; a person approves the task)"]
        lines += [f"- [{'x' if each.met else ' '}] {each.pk}, {each.kind}: {each.text}" for each in checks]
    if blockers := task.links_back.live().select_related("before")[:RECENT]:
        lines += ["", "## Comes after"]
        lines += [
            f"- Task {each.before_id} ({each.before.status}): {each.before.title}. {each.reason}" for each in blockers
        ]
    if comments := list(task.comments.reverse()[:RECENT]):
        lines += [
            "",
            "## Latest comments",
            *(f"- {each.actor}: {clip(each.text, 2000)}" for each in reversed(comments)),
        ]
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


def with_brief(prompt: str, task: Task) -> str:
    """The first prompt of a session."""
    advice = (
        "Work in the current directory. The `agentic` command reads and updates this task, "
        f"for example `agentic task get {task.pk} --format md`."
    )
    return f"{prompt}\n\n---\n{task_brief(task)}\n\n{advice}"
