from __future__ import annotations

from agentic_site.cli.client import Api
from agentic_site.cli.output import table
from agentic_site.cli.tree import PAGED, TASK, Options, arg, listed, number, verb

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def show_restored(result: dict[str, Any], markdown: bool) -> str:
    branch = f", on the branch {result['worktree']['branch']}" if result["worktree"] else ""
    undo = f"Undo with: agentic checkpoint restore {result['undo_checkpoint_id']}"
    warning = result["worktree"]["warning"] if result["worktree"] else ""
    return f"Restored {result['path']}{branch}. {undo}\n{warning}".strip()


@verb(TASK, *PAGED, show=table("id", "worktree_id", "reason", "branch", "created_at"))
def list_(api: Api, options: Options) -> object:
    """List a task's checkpoints, newest first."""
    return listed(api, options, f"/tasks/{options.task}/checkpoints")


@verb(arg("checkpoint", "the checkpoint's id", type=number), show=show_restored)
def restore(api: Api, options: Options) -> object:
    """Put a worktree back as it was, even one that was removed."""
    return api.post(f"/checkpoints/{options.checkpoint}/restore")
