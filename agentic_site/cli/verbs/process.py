from __future__ import annotations

from agentic_site.cli.client import Api
from agentic_site.cli.output import fields, section, table
from agentic_site.cli.tree import PAGED, Options, arg, listed, number, task_id, verb

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

PROCESS = arg("process", "the process's id", type=number)


def show_process(process: dict[str, Any], markdown: bool) -> str:
    facts = fields("id", "task_id", "kind", "status", "exit_code", "error", "cwd", "command")(process, markdown)
    return facts + section("Log", process.get("log", ""), markdown)


@verb(arg("--task", "only this task's", type=task_id), *PAGED, show=table("id", "task_id", "kind", "status", "command"))
def list_(api: Api, options: Options) -> object:
    """List processes, newest first."""
    return listed(api, options, "/processes", task_id=options.task)


@verb(PROCESS, show=show_process)
def get(api: Api, options: Options) -> object:
    """Show a process with its log."""
    return api.get(f"/processes/{options.process}")


@verb(PROCESS, show=show_process)
def stop(api: Api, options: Options) -> object:
    """Stop a process, and all that it started."""
    return api.post(f"/processes/{options.process}/stop")
