"""Sends a prompt of Agentic's own to the agent that did a task's work."""

from collections.abc import Callable

from agents.acp.policy import Policy
from agents.runs.models import Run
from agents.runs.services import start_run
from agents.worktrees.models import Worktree
from tasks.models import Task


def follow_up(task: Task, prompt: str, worktree: Worktree | None, also: Callable[[Run], None] | None = None) -> Run:
    """Prompt the session that did the work, with its model. The policies `auto` and `read` are not carried over."""
    worktree = worktree if worktree and not worktree.removed_at else None
    runs = task.runs.chats().defer("prompt").with_session()
    last = (runs.filter(session__worktree=worktree) if worktree else runs).first()
    if not last:
        return start_run(task, prompt, worktree_id=worktree.pk if worktree else None, also=also)
    return start_run(
        task,
        prompt,
        harness_id=last.session.harness_id,
        worktree_id=worktree.pk if worktree else None,
        model=last.model,
        permissions=None if last.permissions in (Policy.AUTO, Policy.READ) else last.permissions,
        also=also,
    )
