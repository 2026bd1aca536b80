"""The variables that tell a command which worktree it runs in."""

from agents.worktrees.models import Worktree


def worktree_environment(worktree: Worktree | None) -> dict[str, str]:
    if not worktree:
        return {}
    return {
        "AGENTIC_TASK_ID": str(worktree.task_id),
        "AGENTIC_PORT": str(worktree.port),
        "AGENTIC_WORKTREE": worktree.path,
        "AGENTIC_REPOSITORY": worktree.repository.path,
    }
