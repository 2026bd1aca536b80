"""Sending a prompt and showing its run, for tasks and for chats."""

import base64
import os

from agentic_site.client.cli.lookups import full_path
from agentic_site.client.cli.output import fields, section, table
from agentic_site.client.cli.run_output import finished, print_transcript
from agentic_site.client.cli.tree import Options, arg, field, given, text_or_stdin
from agentic_site.client.http import Api, Failure, JsonObject

MAX_ATTACHED_BYTES = 20 * 1024 * 1024
SENDING = (
    arg("--attach", "a file or image to send with it; repeat it", action="append", default=[], metavar="FILE"),
    field("--permissions", "edits, ask or auto (default: the harness's)"),
    field("--model", "see “agentic harness models”"),
    field("--mode", "see “agentic harness models”"),
    field("--effort", "the model's reasoning effort; see “agentic harness models”"),
)
FOLLOWING = (
    arg("--wait", "wait for the run to end", action="store_true"),
    arg("--stream", "print its transcript as it happens", action="store_true"),
)
PROMPT = (
    arg("--prompt", "what to do; - reads it from standard input", type=text_or_stdin, default=""),
    field("--mentions", "send along what it names as @path, @item:ID or @task:ID", action="store_true"),
    field("--harness-id", "the agent (default: the task's, else the default one)"),
    *SENDING,
    field("--cwd", "work in this folder", type=full_path),
    field("--steer", "interrupt the turn under way instead of waiting for it", action="store_true"),
    *FOLLOWING,
)


def show_run(run: JsonObject, markdown: bool) -> str:
    facts = run | {"cost": cost_of_run(run) if run["started_at"] else None}
    names = "id task_id session kind status waiting_reason harness_id model_used effort mode permissions sandbox cwd"
    text = fields(
        *names.split(), "stop_reason", "input_tokens", "output_tokens", "cost", "before_checkpoint_id", "error"
    )
    files = table("change", "added", "removed", "path")(run["changed_files"], markdown) if run["changed_files"] else ""
    return text(facts, markdown) + section(
        "Changed files, since undone" if run["is_undone"] else "Changed files", files, markdown
    )


def cost_of(dollars: float | None, is_partial: bool, is_estimate: bool = False) -> str:
    if dollars is None or (is_partial and not dollars):
        return "unknown"
    return f"{'at least ' if is_partial else ''}${dollars:.4f}{' (estimate)' if is_estimate else ''}"


def cost_of_run(run: JsonObject) -> str:
    return cost_of(run["cost"], run["is_usage_partial"] or run["unpriced_tokens"], run["is_cost_estimated"])


def send_prompt(api: Api, options: Options, path: str, **more: object) -> object:
    return follow_run(api, options, api.post(path, {**prompt_body(options), **more}))


def prompt_body(options: Options) -> JsonObject:
    body = given(options, "prompt", "mentions", "harness_id", "permissions", "model", "mode", "effort", "cwd", "steer")
    return {**body, "attachments": _attachments(options.attach)}


def follow_run(api: Api, options: Options, run: JsonObject) -> object:
    if options.stream:
        print_transcript(api, run["id"], options.format)
        return None
    return finished(api, run["id"]) if options.wait else run


def _attachments(paths: list[str]) -> list[dict[str, str]]:
    files, room = [], MAX_ATTACHED_BYTES
    for path in paths:
        try:
            with open(path, "rb") as file:
                content = file.read(room + 1)
        except OSError as error:
            raise Failure(f"{path} cannot be attached: {error.strerror}.") from None
        if (room := room - len(content)) < 0:
            raise Failure("Attach at most 20 MB; name larger files by their path.")
        files.append({"name": os.path.basename(path), "base64": base64.b64encode(content).decode()})
    return files
