from __future__ import annotations

import json

from agentic_site.cli.client import Api, Failure
from agentic_site.cli.lookups import full_path
from agentic_site.cli.output import fields, say, table, write
from agentic_site.cli.tree import PAGED, TASK, Options, arg, field, given, listed, number, text_or_stdin, verb

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

RUN = arg("run", "the run's id", type=number)
show_run = fields(
    "id", "task_id", "kind", "status", "harness_id", "model", "permissions", "cwd", "stop_reason", "error"
)


def follow(api: Api, run_id: int, after: int = 0) -> Iterator[dict[str, Any]]:
    for event in api.events(f"/runs/{run_id}/stream", after):
        yield event
        if event["type"] == "run_finished":
            return
        if event["type"] == "permission" and (gate_id := event["data"].get("gate_id")):
            point_to_gate(api, gate_id)


def point_to_gate(api: Api, gate_id: int) -> None:
    try:
        gate = api.get(f"/gates/{gate_id}")
    except Failure:  # An agent may follow a run but not read its gates.
        return
    if gate["state"] == "open":
        say(f"\nWaiting for you: {gate['title']}\n  agentic gate approve {gate_id}\n  agentic gate reject {gate_id}")


def outcome(api: Api, run_id: int) -> dict[str, Any]:
    """The ended run. Anything but a clean finish is a failure."""
    run = api.get(f"/runs/{run_id}")
    if run["status"] != "succeeded" or run["error"]:
        raise Failure(run["error"] or f"Run {run_id} was stopped.", run)
    return run


def finished(api: Api, run_id: int) -> dict[str, Any]:
    for _event in follow(api, run_id):
        pass
    return outcome(api, run_id)


def print_transcript(api: Api, run_id: int, format: str, after: int = 0) -> None:
    previous = ""
    announced: set[str] = set()
    for event in follow(api, run_id, after):
        kind, text, data = event["type"], event.get("text", ""), event["data"]
        if format == "json":
            print(json.dumps(event), flush=True)
        elif kind == "message":
            write(text if previous == kind else f"\n{text}")
            previous = kind
        elif line := describe(kind, text, data, announced):
            write(f"\n{line}\n" if previous == "message" else f"{line}\n")
            previous = kind
    if previous == "message":
        write("\n")
    try:
        outcome(api, run_id)
    except Failure as failure:
        raise Failure(str(failure)) from None


def describe(kind: str, text: str, data: dict[str, Any], announced: set[str]) -> str:
    """An event as one line for people, or nothing if they need not see it."""
    if kind == "user":
        return "\n".join(f"> {line}" for line in text.splitlines())
    if kind in ("tool_call", "tool_update") and data.get("status") in ("completed", "failed", "interrupted"):
        is_new = data.get("toolCallId") not in announced
        announced.add(data.get("toolCallId", ""))
        return f"[{data['status']}] {text}" if is_new else ""
    if kind == "plan":
        return "\n".join(f"[{'x' if s['status'] == 'completed' else ' '}] {s['content']}" for s in data["entries"])
    if kind == "permission" and (data.get("by") == "person" or data.get("outcome") == "rejected"):
        return f"[{data['outcome']}] {text}"
    return f"[{kind}] {text}" if kind in ("info", "warning") else ""


@verb(
    TASK,
    arg("--prompt", "what to do; - reads it from standard input", type=text_or_stdin, required=True),
    field("--harness-id", "the agent (default: the task's, else the default one)"),
    field("--permissions", "edits, ask or auto (default: the harness's)"),
    field("--model"),
    field("--worktree-id", type=number),
    field("--cwd", "work in this folder instead of a worktree", type=full_path),
    field("--new-session", "start afresh instead of continuing the conversation", action="store_true"),
    arg("--wait", "wait for the run to end", action="store_true"),
    arg("--stream", "print its transcript as it happens", action="store_true"),
    show=show_run,
)
def create(api: Api, options: Options) -> object:
    """Prompt an agent on a task."""
    body = given(options, "prompt", "harness_id", "permissions", "model", "worktree_id", "cwd", "new_session")
    run = api.post(f"/tasks/{options.task}/runs", body)
    if options.stream:
        print_transcript(api, run["id"], options.format)
        return None
    return finished(api, run["id"]) if options.wait else run


@verb(TASK, *PAGED, show=table("id", "kind", "status", "harness_id", "created_at", "prompt"))
def list_(api: Api, options: Options) -> object:
    """List a task's runs, newest first."""
    return listed(api, options, f"/tasks/{options.task}/runs")


@verb(RUN, show=show_run)
def get(api: Api, options: Options) -> object:
    """Show a run."""
    return api.get(f"/runs/{options.run}")


@verb(RUN, show=show_run)
def wait(api: Api, options: Options) -> object:
    """Wait for a run to end. Exits 1 if it failed or was stopped."""
    return finished(api, options.run)


@verb(RUN, arg("--after", "skip the events up to this seq", type=int, default=0, metavar="SEQ"))
def stream(api: Api, options: Options) -> None:
    """Print a run's transcript as it happens; as JSON, one event a line."""
    print_transcript(api, options.run, options.format, options.after)


@verb(RUN, show=show_run)
def cancel(api: Api, options: Options) -> object:
    """Stop a run."""
    return api.post(f"/runs/{options.run}/cancel")


@verb(RUN, show=show_run)
def retry(api: Api, options: Options) -> object:
    """Send a failed or stopped run's prompt again."""
    return api.post(f"/runs/{options.run}/retry")
