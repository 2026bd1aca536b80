from __future__ import annotations

from agentic_site.cli.client import Api
from agentic_site.cli.following import finished
from agentic_site.cli.prompting import show_run
from agentic_site.cli.task_text import show_context
from agentic_site.cli.tree import TASK, Options, arg, verb

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def show_result(result: dict[str, Any], markdown: bool) -> str:
    if "summary" not in result:
        return show_run(result, markdown)
    return show_context(result, markdown).strip() or "No summary yet."


@verb(TASK, show=show_result)
def show(api: Api, options: Options) -> object:
    """Show the summary and next steps."""
    return api.get(f"/tasks/{options.task}/context")


@verb(
    TASK,
    arg("--harness-id", "the agent to ask"),
    arg("--wait", "wait for it, and print the new summary instead of the run", action="store_true"),
    show=show_result,
)
def refresh(api: Api, options: Options) -> object:
    """Have an agent rewrite the summary and next steps."""
    run = api.post(f"/tasks/{options.task}/context/refresh", {"harness_id": options.harness_id})
    if not options.wait:
        return run
    finished(api, run["id"])
    return api.get(f"/tasks/{options.task}/context")
