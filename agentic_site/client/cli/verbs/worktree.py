from __future__ import annotations

from agentic_site.client.cli.lookups import repository_id
from agentic_site.client.cli.output import fields, say, table
from agentic_site.client.cli.tree import PAGED, TASK, Options, arg, given, listed, number, verb
from agentic_site.client.http import Api

TYPE_CHECKING = False
if TYPE_CHECKING:
    pass

WORKTREE = arg("worktree", "the worktree's id", type=number)


@verb(
    TASK,
    arg("--repository", "its id, name or path (default: the task's first)"),
    arg("--branch", "a new or existing branch (default: agentic/<task id>-<title>)"),
    arg("--base", "where a new branch starts (default: the repository's default branch)"),
    show=fields("id", "branch", "base", "path", "port", "needs_setup", "warning"),
)
def create(api: Api, options: Options) -> object:
    """Create a worktree for a task."""
    repository = repository_id(api, options.repository) if options.repository else None
    return api.post(
        f"/tasks/{options.task}/worktrees", {"repository_id": repository, **given(options, "branch", "base")}
    )


@verb(TASK, *PAGED, show=table("id", "status", "branch", "path"))
def list_(api: Api, options: Options) -> object:
    """List a task's worktrees."""
    return listed(api, options, f"/tasks/{options.task}/worktrees")


@verb(TASK, WORKTREE)
def get(api: Api, options: Options) -> object:
    """Show a worktree, with git's state and its size on disk."""
    return api.get(f"/tasks/{options.task}/worktrees/{options.worktree}")


@verb(TASK, WORKTREE, arg("--skip", "let agents work without it instead", action="store_true"))
def setup(api: Api, options: Options) -> object:
    """Run the repository's setup command again. “agentic process list” has its log."""
    return api.post(f"/tasks/{options.task}/worktrees/{options.worktree}/{'skip-setup' if options.skip else 'setup'}")


@verb(TASK, WORKTREE, arg("--only-if-landed", "refuse if it has work that has not landed", action="store_true"))
def remove(api: Api, options: Options) -> None:
    """Remove a worktree. A checkpoint is saved first, and the branch stays."""
    api.delete(f"/tasks/{options.task}/worktrees/{options.worktree}", only_if_landed=options.only_if_landed)
    say(f"Removed worktree {options.worktree}. What was saved of it is in: agentic checkpoint list {options.task}")
