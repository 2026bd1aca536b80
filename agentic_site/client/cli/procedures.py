"""Waiting for a verification or a landing, and showing how it went."""

from agentic_site.client.cli.output import agrees, is_at_a_terminal, say, section, table
from agentic_site.client.cli.run_output import point_to_gate
from agentic_site.client.cli.tree import Options, arg
from agentic_site.client.http import Api, Failure, JsonObject, Refusal

NO_WAIT = arg("--no-wait", "only queue it", action="store_true")
REVERT_MESSAGE = arg("--message -m", "the commit's (default: Revert and the landing's subject)", default="")
OUTPUT_SHOWN = 4000


def outcome(api: Api, options: Options, path: str, job: JsonObject) -> JsonObject:
    """Wait for a job, also across a restart of the server, and return it. Raise unless it succeeds."""
    if options.no_wait:
        return job
    if job.get("gate_id") and job["status"] == "queued":
        say("Waiting for a person to allow it.")
        point_to_gate(api, job["gate_id"])
    if (job := wait_for(api, path, job))["status"] != "succeeded":
        raise Failure(job["error"] or "It was stopped.", job)
    return job


def wait_for(api: Api, path: str, job: JsonObject) -> JsonObject:
    """Tell of a job's progress until it ends, and return it as it ended."""
    said, states = "", api.watch(f"{path}/{job['id']}")
    while not job["ended_at"]:
        job = next(states)
        if job["progress"] not in ("", said):
            say(said := job["progress"])
    return job


def start_landing(api: Api, task: int, body: JsonObject) -> JsonObject:
    """Start a landing. If changes to its tests wait for a person, show them, and on a terminal ask."""
    try:
        return api.post(f"/tasks/{task}/land", body)
    except Refusal as refusal:
        if f"task test-changes {task}" not in str(refusal):
            raise
    review = api.get(f"/tasks/{task}/test-changes", worktree_id=body.get("worktree_id"))
    say(f"{_waiting_lines(review)}\n")
    if is_at_a_terminal() and agrees("Accept these changes to its tests and checks, and land it?"):
        return api.post(f"/tasks/{task}/land", body | {"accept": review["fingerprint"]})
    raise Failure(f"{review['notice']} To accept the lines above, land it with --accept {review['fingerprint']}")


def show_test_changes(review: JsonObject, markdown: bool) -> str:
    if not review["fingerprint"]:
        return review["notice"] or "It changes no test or check in a way that needs a person."
    advice = f"A person accepts them by landing it with --accept {review['fingerprint']}"
    return f"{_waiting_lines(review)}\n\n{review['notice']}\n{advice}"


def _waiting_lines(review: JsonObject) -> str:
    waiting = (each for each in review["changes"] if not each["is_accepted"])
    return "\n\n".join(f"{each['path']}: {each['reason']}\n{each['patch']}" for each in waiting)


def show_procedure(job: JsonObject, markdown: bool) -> str:
    text = f"{job.get('kind', 'verification').replace('_', ' ').capitalize()} {job['id']}: {job['status']}"
    text += f"\n{job['notice']}" if job["notice"] else ""
    for part in job.get("parts", []):
        if part["is_landed"]:
            text += f"\n{part['repository']}: {part['branch']} is now at {part['result'][:10]}"
            text += " on the remote" * job["pushes"]
        text += f"\n{part['pull_request_url']} (item {part['pull_request_id']})" if part["pull_request_id"] else ""
    steps = [
        step | {"tree": step["tree"][:10], "status": "flaky" if step["is_flaky"] else step["status"]}
        for step in job["steps"]
    ]
    text += section("Steps", table("status", "exit_code", "tree", "label")(steps, markdown) if steps else "", markdown)
    failed = [step for step in steps if step["error"] and job["status"] != "succeeded"]
    return text + "".join(
        section("Output", f"{step['label']}\n{step['output'][-OUTPUT_SHOWN:]}".rstrip(), markdown) for step in failed
    )


def _file_row(file: JsonObject) -> JsonObject:
    path = f"{file['old_path']} → {file['path']}" if file["change"] == "renamed" else file["path"]
    has_new_mode = file["change"] not in ("added", "deleted") and file["old_mode"] != file["new_mode"]
    return file | {"path": path + (f" ({file['old_mode']} → {file['new_mode']})" if has_new_mode else "")}


def show_diff(diff: JsonObject, markdown: bool) -> str:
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
