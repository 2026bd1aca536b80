"""Following a run from a terminal."""

from __future__ import annotations

import json

from agentic_site.client.cli.output import say, write
from agentic_site.client.http import Api, Failure, JsonObject

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator


def follow(api: Api, run_id: int, after: int = 0) -> Iterator[JsonObject]:
    if reason := api.get(f"/runs/{run_id}")["waiting_reason"]:
        say(f"{reason}.")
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
    if gate["state"] == "open" and gate["kind"] == "question":
        options = "".join(f"\n  - {each}" for each in gate["detail"]["options"])
        say(f"\nWaiting for you: {gate['title']}{options}\n  agentic gate approve {gate_id} --note ANSWER")
    elif gate["state"] == "open":
        say(f"\nWaiting for you: {gate['title']}\n  agentic gate approve {gate_id}\n  agentic gate reject {gate_id}")


def outcome(api: Api, run_id: int) -> JsonObject:
    """Return an ended run. Raise unless it finished cleanly."""
    run = api.get(f"/runs/{run_id}")
    if run["status"] != "succeeded" or run["error"]:
        raise Failure(run["error"] or f"Run {run_id} was stopped.", run)
    return run


def finished(api: Api, run_id: int) -> JsonObject:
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
            write(("\n" if previous != kind else "\n\n" if data.get("starts_message") else "") + text)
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


def describe(kind: str, text: str, data: JsonObject, announced: set[str]) -> str:
    """Return an event as a line for people, or "" if they need not see it."""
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
