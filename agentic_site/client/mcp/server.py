"""The MCP tools. A function's name is the tool's, and its docstring is what the model reads."""

import os
import time
from collections.abc import Callable
from functools import wraps
from importlib.metadata import version
from inspect import signature
from typing import Annotated, Literal

from mcp.server.mcpserver import Context, MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import CallToolResult, InputRequiredResult, TextContent, ToolAnnotations
from pydantic import Field

from agentic_site.client.cli.lookups import here, task_here
from agentic_site.client.http import Api, Failure, JsonObject
from agentic_site.client.mcp import answers

# Agents give up on a tool after a minute.
WAIT_SECONDS = 45
INSTRUCTIONS = (
    "Agentic is the person's task tracker. Read a task's brief before you work on it, and note what you learn on it. "
    "A task is done when its checks are met and the person has approved it; you cannot approve or land it."
)
TaskId = Annotated[int | None, Field(description="Default: the task that you are working on.")]
Limit = Annotated[int, Field(ge=1, le=100)]
Priority = Literal["low", "medium", "high", "urgent"]


class Server(MCPServer):
    async def call_tool(
        self, name: str, arguments: JsonObject, context: Context | None = None
    ) -> CallToolResult | InputRequiredResult:
        """Call a tool, and name any unknown arguments in its answer. A client may add its own, so none is refused."""
        result = await super().call_tool(name, arguments, context)
        if isinstance(result, CallToolResult) and (unknown := sorted(arguments.keys() - parameters[name])):
            note = f"Ignored: {', '.join(unknown)[:200]}. {name} takes only {', '.join(parameters[name])}."
            result.content.append(TextContent(type="text", text=note))
        return result


api = Api(actor="agent")
parameters: dict[str, list[str]] = {}
server = Server("agentic", instructions=INSTRUCTIONS, version=version("agentic"), log_level="WARNING")


def tool(only_reads: bool = False) -> Callable[[Callable[..., str]], Callable[..., str]]:
    def register(function: Callable[..., str]) -> Callable[..., str]:
        @wraps(function)
        def answer(*arguments: object, **options: object) -> str:
            try:
                return answers.bounded(function(*arguments, **options))
            except Failure as failure:
                raise ToolError(str(failure)) from None

        parameters[function.__name__] = list(signature(function).parameters)
        hints = ToolAnnotations(read_only_hint=only_reads, destructive_hint=False, open_world_hint=False)
        about = " ".join((function.__doc__ or "").split())
        return server.tool(description=about, annotations=hints, structured_output=False)(answer)

    return register


def _path(task_id: int | None) -> str:
    if found := task_id or task_here(api):
        return f"/tasks/{found}"
    raise Failure("Give task_id, since this is no task's run or worktree.")


def _given(**fields: object) -> JsonObject:
    return {name: value for name, value in fields.items() if value is not None}


def _narrowing(tag: str | None, anywhere: bool) -> JsonObject:
    return {"tag": tag, "repository_id": None if anywhere else api.get("/here", path=here())["repository_id"]}


@tool(only_reads=True)
def ready(tag: str | None = None, anywhere: bool = False, limit: Limit = 10) -> str:
    """List the tasks that can be started now, best first. In a repository, only its own, unless `anywhere`."""
    tasks, has_more = api.rows("/tasks/ready", limit, _narrowing(tag, anywhere))
    return answers.listing(list(map(answers.task_line, tasks)), has_more, "No task is ready.")


@tool()
def claim(task_id: int | None = None, tag: str | None = None, anywhere: bool = False) -> str:
    """Take a ready task, so that no other agent does: the one that you name, else the first that `ready` lists."""
    task = api.post("/tasks/claim", _given(task_id=task_id), **({} if task_id else _narrowing(tag, anywhere)))
    return f"{answers.task_line(task)}\nIt is yours. Read its brief next."


@tool(only_reads=True)
def brief(task_id: TaskId = None) -> str:
    """Read a task: its description, checks with their ids, dependencies, comments, linked items and worktrees."""
    return api.get(f"{_path(task_id)}/context/brief")["markdown"]


@tool()
def create(
    title: str,
    description: str = "",
    criteria: Annotated[list[str] | None, Field(description="Each is one thing that is true once it is done.")] = None,
    priority: Priority = "medium",
    tags: list[str] | None = None,
    waits_on: Annotated[list[int] | None, Field(description="The ids of the tasks that must be done first.")] = None,
    parent_id: int | None = None,
) -> str:
    """Add a task, in the repository that you are in. Search first, so that you do not add one twice."""
    fields = _given(title=title, description=description, priority=priority, tags=tags, parent_id=parent_id)
    checks = [{"text": each} for each in criteria or []]
    task = api.post("/tasks", fields | {"checks": checks, "before_ids": waits_on or [], "here": here()})
    return "\n".join([answers.task_line(task), *(f"Advice: {each}" for each in task["advice"])])


@tool()
def update(
    task_id: TaskId = None,
    status: Annotated[
        Literal["open", "in_progress", "blocked", "in_review"] | None, Field(description="in_review hands it in.")
    ] = None,
    summary: Annotated[str | None, Field(description="Where the work stands, for whoever goes on with it.")] = None,
    next_steps: list[str] | None = None,
    title: str | None = None,
    description: Annotated[str | None, Field(description="It replaces the whole text.")] = None,
    priority: Priority | None = None,
    add_tags: list[str] | None = None,
    add_criteria: list[str] | None = None,
) -> str:
    """Change a task. Only the fields that you give change."""
    path = _path(task_id)
    steps = None if next_steps is None else [{"text": each} for each in next_steps]
    # A call that was refused halfway is repeated, and must not add them twice.
    present = {each["text"] for each in api.rows(f"{path}/checks", None, {})[0]} if add_criteria else set()
    for text in dict.fromkeys(each.strip() for each in add_criteria or []):
        if text not in present:
            api.post(f"{path}/checks", {"text": text})
    texts = _given(summary=summary, next_steps=steps, title=title, description=description)
    return answers.task_line(api.patch(path, texts | _given(status=status, priority=priority, add_tags=add_tags)))


@tool()
def comment(text: str, task_id: TaskId = None) -> str:
    """Note a finding or a decision on a task, in Markdown. The person and later agents read it."""
    return f"Added comment {api.post(f'{_path(task_id)}/comments', {'text': text})['id']}."


@tool()
def tick(
    check_id: int, evidence: Annotated[str, Field(min_length=1, description="What you saw that shows it.")]
) -> str:
    """Mark a check as met. The brief has the ids. A check with a command is met only by `verify`."""
    check = api.post(f"/checks/{check_id}/tick", {"evidence": evidence})
    return f"Ticked “{check['text']}”."


@tool()
def verify(
    task_id: TaskId = None,
    verification_id: Annotated[int | None, Field(description="To go on waiting for one.")] = None,
) -> str:
    """Have the task's check commands run in its worktree. You get each result, and the output of those that fail."""
    job = api.get(f"/verifications/{verification_id}") if verification_id else api.post(f"{_path(task_id)}/verify")
    states, deadline = api.watch(f"/verifications/{job['id']}"), time.monotonic() + WAIT_SECONDS
    while not job["ended_at"] and time.monotonic() < deadline:
        job = next(states)
    return answers.verification(job)


@tool()
def link(
    task_id: TaskId = None,
    waits_on: Annotated[int | None, Field(description="The id of a task that must be done first.")] = None,
    url: Annotated[str | None, Field(description="An issue, pull request, Slack thread, document or web page.")] = None,
    reason: str = "",
) -> str:
    """Make a task wait on another, or give it a source to keep as context."""
    if bool(waits_on) == bool(url):
        raise Failure("Give either waits_on or url.")
    if waits_on:
        api.post(f"{_path(task_id)}/dependencies", {"related_id": waits_on, "relation": "before", "reason": reason})
        return f"It now waits on task {waits_on}."
    item = api.post(f"{_path(task_id)}/items", {"item": {"url": url}, "note": reason}, wait=0)["item"]
    return f"Linked item {item['id']}. The brief has its text once that is fetched."


@tool(only_reads=True)
def search(words: str, limit: Limit = 10) -> str:
    """Find tasks, comments and linked items by their words, best first."""
    hits, has_more = api.rows("/search", limit, {"q": words})
    return answers.listing(list(map(answers.hit_line, hits)), has_more, "Nothing matches.")


@tool()
def transit(outcome: str, note: Annotated[str, Field(description="What the next step must know.")] = "") -> str:
    """As a step of a workflow, name your outcome, one of those in your prompt. It counts when you end your turn."""
    if not (task_id := task_here(api)):
        raise Failure("You are no step of a workflow, so there is no outcome to name.")
    api.post(f"/tasks/{task_id}/workflow/transit", {"outcome": outcome, "note": note})
    return f"The outcome is “{outcome}”."


@tool()
def ask(
    question: str = "",
    options: Annotated[list[str] | None, Field(description="Up to eight short answers to offer.")] = None,
    task_id: TaskId = None,
    gate_id: Annotated[int | None, Field(description="In place of a question, to go on waiting for one.")] = None,
) -> str:
    """Ask the person what only they can decide, and get their answer. Give all that they need to answer at a glance."""
    if not gate_id:
        task_id = task_id or task_here(api)
        gate_id = api.post("/questions", {"question": question, "options": options or [], "task_id": task_id})["id"]
    asked = api.get(f"/questions/{gate_id}", wait=WAIT_SECONDS)
    if asked["state"] != "open":
        return asked["answer"] or "The question was withdrawn."
    later = "as a prompt or a comment" if os.environ.get("AGENTIC_RUN_ID") else "as a comment on the task"
    return f"No answer yet. Call ask again with gate_id={gate_id}, or end your turn: the answer then comes {later}."
