"""Following a process's log, and the options that say where one runs."""

import sys

from agentic_site.client.cli.lookups import full_path
from agentic_site.client.cli.output import fields, say, section, write
from agentic_site.client.cli.tree import Options, field, given, number, task_id
from agentic_site.client.http import Api, Failure, JsonObject

LAUNCH = (
    field("--task", "in this task's worktree", type=task_id, dest="task_id", metavar="TASK"),
    field("--worktree-id", "where the task has several", type=number),
    field("--cwd", "in this folder (default, with no task: the one that you are in)", type=full_path),
    field("--provider", "claude, codex, pi, opencode, gemini or one of your own"),
    field("--template", "an id from “agentic template list”", type=number, dest="template_id", metavar="ID"),
)


def launch_body(options: Options) -> JsonObject:
    body = given(options, "task_id", "worktree_id", "cwd", "provider", "template_id", "prompt")
    return body if "task_id" in body else {"cwd": full_path(".")} | body


def show_process(process: JsonObject, markdown: bool) -> str:
    names = (
        "id",
        "task_id",
        "kind",
        "label",
        "status",
        "exit_code",
        "error",
        "cwd",
        "sandbox",
        "command",
        "preview_url",
    )
    return fields(*names)(process, markdown) + section("Log", process.get("log", ""), markdown)


def follow_log(api: Api, process_id: int, format: str) -> JsonObject | None:
    """Print a process's log as it comes, or for JSON return the ended process. Raise unless it succeeds."""
    printed, was_silent = 0, False
    for process in api.watch(f"/processes/{process_id}"):
        lines, end, rest = process["log"].rpartition("\n")
        if format != "json":
            new, printed = process["log_length"] - printed, process["log_length"]
            write(((lines + end)[-new:] if new > 0 else "") + (f"{rest}\n" if rest and process["ended_at"] else ""))
        if process["is_silent"] and not was_silent and sys.stderr.isatty():
            say("It has printed nothing for 20 seconds. Some agents print only when they have finished.")
        was_silent = process["is_silent"]
        if process["ended_at"]:
            break
    result = process if format == "json" else None
    if process["status"] != "succeeded":
        raise Failure(process["error"] or f"Process {process_id} was stopped.", result)
    return result
