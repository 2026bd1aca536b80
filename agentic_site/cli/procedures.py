"""Waiting for a verification or a landing, and showing how it went."""

from __future__ import annotations

from agentic_site.cli.client import Api, Failure
from agentic_site.cli.following import point_to_gate
from agentic_site.cli.output import say, section, table
from agentic_site.cli.tree import Options, arg

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

NO_WAIT = arg("--no-wait", "only queue it", action="store_true")
REVERT_MESSAGE = arg("--message -m", "the commit's (default: Revert and the landing's subject)", default="")
OUTPUT_SHOWN = 4000


def outcome(api: Api, options: Options, path: str, job: dict[str, Any]) -> dict[str, Any]:
    """It waits across a restart of the server. Anything but a success is a failure."""
    if options.no_wait:
        return job
    if job.get("gate_id") and job["status"] == "queued":
        say("Waiting for a person to allow it.")
        point_to_gate(api, job["gate_id"])
    if (job := wait_for(api, path, job))["status"] != "succeeded":
        raise Failure(job["error"] or "It was stopped.", job)
    return job


def wait_for(api: Api, path: str, job: dict[str, Any]) -> dict[str, Any]:
    """Tell of a job's progress until it ends, and return it as it ended."""
    said, states = "", api.watch(f"{path}/{job['id']}")
    while not job["ended_at"]:
        job = next(states)
        if job["progress"] not in ("", said):
            say(said := job["progress"])
    return job


def show_procedure(job: dict[str, Any], markdown: bool) -> str:
    text = f"{job.get('kind', 'verification').replace('_', ' ').capitalize()} {job['id']}: {job['status']}"
    for part in job.get("parts", []):
        text += f"\n{part['repository']}: {part['branch']} is now at {part['result'][:10]}" if part["is_landed"] else ""
        text += f"\nThe pull request is item {part['pull_request_id']}" if part["pull_request_id"] else ""
    steps = [
        step | {"tree": step["tree"][:10], "status": "flaky" if step["is_flaky"] else step["status"]}
        for step in job["steps"]
    ]
    text += section("Steps", table("status", "exit_code", "tree", "label")(steps, markdown) if steps else "", markdown)
    failed = [step for step in steps if step["error"]]
    return text + "".join(
        section("Output", f"{step['label']}\n{step['output'][-OUTPUT_SHOWN:]}".rstrip(), markdown) for step in failed
    )


def _file_row(file: dict[str, Any]) -> dict[str, Any]:
    path = f"{file['old_path']} → {file['path']}" if file["change"] == "renamed" else file["path"]
    has_new_mode = file["change"] not in ("added", "deleted") and file["old_mode"] != file["new_mode"]
    return file | {"path": path + (f" ({file['old_mode']} → {file['new_mode']})" if has_new_mode else "")}


def show_diff(diff: dict[str, Any], markdown: bool) -> str:
    parts = []
    for each in diff["worktrees"]:
        files = (
            table("change", "added", "removed", "path", "guards")(list(map(_file_row, each["files"])), markdown)
            if each["files"]
            else "No file differs."
        )
        more = f"\n{each['left_out']} more files are left out." if each["left_out"] else ""
        name = f"{each['repository']}\n" if len(diff["worktrees"]) > 1 else ""
        parts.append(name + (each["patch"] or files + more) + (f"\n{each['notice']}" if each["notice"] else ""))
    return "\n\n".join(parts) or "The task has no worktree."
