import os

from agentic_site.client.cli.lookups import file_text
from agentic_site.client.cli.output import fields, say, section, table
from agentic_site.client.cli.run_output import point_to_gate
from agentic_site.client.cli.scopes import AGENT, LOCAL, scope
from agentic_site.client.cli.tree import PAGED, TASK, Options, arg, field, given, listed, task_id, text_or_stdin, verb
from agentic_site.client.http import Api, Failure, JsonObject

NAME = arg("name", "the workflow's name")
FILE = arg("file", "a YAML file; - reads standard input")
NOTE = field("--note", "what the next step must know; - reads it from standard input", type=text_or_stdin)
WAIT = arg("--wait", "until it ends or needs you; exit 1 if it is parked or stopped", action="store_true")


def show_workflow(workflow: JsonObject, markdown: bool) -> str:
    return "\n".join([*(f"# {each}" for each in workflow["problems"]), workflow["source"].rstrip()])


def show_status(found: JsonObject | list[JsonObject], markdown: bool) -> str:
    if isinstance(found, list):
        return table("task_id", "name", "status", "at", "reason")(found, markdown)
    if "dry_run" in found:
        return show_rehearsal(found, markdown)
    visits = table("id", "step", "branch", "status", "outcome", "run_ids", "output")(found["visits"], markdown)
    head = fields("task_id", "name", "status", "at", "reason", "gate_ids", "landed")(found, markdown)
    return head + section("Visits", visits, markdown)


def show_rehearsal(rehearsal: JsonObject, markdown: bool) -> str:
    text = "Nothing was started. The usual path: " + " → ".join(rehearsal["path"])
    for step in rehearsal["steps"]:
        facts = fields("kind", "harness", "model", "permissions", "arguments", "branches", "join", "next")(
            step, markdown
        )
        text += section(step["name"], f"{facts}\n\n{step['text']}".strip(), markdown)
    return text


def settled(api: Api, options: Options, enrollment: JsonObject) -> JsonObject:
    states = api.watch(f"/tasks/{enrollment['task_id']}/workflow")
    told: set[int] = set()
    while options.wait:
        for gate_id in set(enrollment["gate_ids"]) - told:
            told.add(gate_id)
            point_to_gate(api, gate_id)
        if enrollment["status"] in ("parked", "stopped"):
            raise Failure(enrollment["reason"], enrollment)
        if enrollment["status"] in ("done", "waiting"):
            break
        enrollment = next(states)
    return enrollment


def source_of(api: Api, options: Options, or_here: bool = False) -> JsonObject:
    if options.file.endswith(".py"):
        raise Failure("A workflow in Python is an extension; add it with “agentic ext add”.")
    return {"source": file_text(options.file), "repository_id": scope(api, options, or_here)}


@verb(*LOCAL, show=table("name", "origin", "repository_id", "description", "problems"))
def list_(api: Api, options: Options) -> object:
    """List the workflows."""
    return api.get("/workflows", repository_id=scope(api, options))


@verb(NAME, *LOCAL, show=show_workflow)
def show(api: Api, options: Options) -> object:
    """Print a workflow's YAML."""
    return api.get(f"/workflows/{options.name}", repository_id=scope(api, options, or_here=True))


@verb(FILE, *LOCAL, show=fields("name", "repository_id", "description"))
def add(api: Api, options: Options) -> object:
    """Store a workflow. It replaces the one of its name."""
    return api.post("/workflows", source_of(api, options))


@verb(
    arg("file", "a YAML file, - for standard input, or a stored workflow's name"), *LOCAL, show=fields("name", "valid")
)
def validate(api: Api, options: Options) -> object:
    """Check a workflow, and name the line and the cause of each problem."""
    if options.file.replace("-", "").replace("_", "").isalnum() and not os.path.exists(options.file):
        place = {"repository_id": scope(api, options, or_here=True)}
        body = {"source": api.get(f"/workflows/{options.file}", **place)["source"], **place}
    else:
        body = source_of(api, options, or_here=True)
    if not (result := api.post("/workflow-validations", body))["valid"]:
        raise Failure("\n".join(f"Line {each['line']}: {each['cause']}" for each in result["problems"]), result)
    return result


@verb(NAME, *LOCAL)
def remove(api: Api, options: Options) -> None:
    """Remove a workflow of your own. The tasks that are in it go on."""
    api.delete(f"/workflows/{options.name}", repository_id=scope(api, options))
    say(f"Removed {options.name}.")


@verb(*LOCAL, show=table("name", "outcomes", "takes", "extension", "description"))
def tools(api: Api, options: Options) -> object:
    """List the tools that a step can name."""
    return api.get("/tools", repository_id=scope(api, options, or_here=True))


@verb(
    TASK,
    NAME,
    *AGENT,
    arg("--dry-run", "only show the path and the prompts", action="store_true"),
    WAIT,
    show=show_status,
)
def enroll(api: Api, options: Options) -> object:
    """Start a task on a workflow."""
    body = given(options, "name", "harness_id", "permissions")
    if options.dry_run:
        return api.post(f"/tasks/{options.task}/workflow/dry-run", body)
    return settled(api, options, api.post(f"/tasks/{options.task}/workflow", body))


@verb(arg("task", "default: every task that is in one", type=task_id, nargs="?"), WAIT, *PAGED, show=show_status)
def status(api: Api, options: Options) -> object:
    """Show where a task is in its workflow, and each visit."""
    if not options.task:
        return listed(api, options, "/enrollments", active="true")
    return settled(api, options, api.get(f"/tasks/{options.task}/workflow"))


@verb(
    arg("outcome", "one of those that the step's prompt lists"),
    NOTE,
    arg("--task", "default: the task of this run or worktree", type=task_id, default="."),
    show=fields("step", "outcome"),
)
def transit(api: Api, options: Options) -> object:
    """Name the outcome of an agent's step. You can also decide for one that is parked."""
    return api.post(f"/tasks/{options.task}/workflow/transit", given(options, "outcome", "note"))


@verb(
    TASK,
    field("--to", "go to this step (default: try again where it is)", metavar="STEP"),
    field("--reset-visits", "first set every step's count to zero", action="store_true"),
    NOTE,
    WAIT,
    show=show_status,
)
def resume(api: Api, options: Options) -> object:
    """Let a parked or stopped workflow go on."""
    body = given(options, "to", "reset_visits", "note")
    return settled(api, options, api.post(f"/tasks/{options.task}/workflow/resume", body))


@verb(TASK, show=show_status)
def reset(api: Api, options: Options) -> object:
    """Set every step's visit count to zero."""
    return api.post(f"/tasks/{options.task}/workflow/reset")


@verb(TASK, show=show_status)
def stop(api: Api, options: Options) -> object:
    """Stop a task's workflow, and its agent. The work stays, and it can be resumed."""
    return api.post(f"/tasks/{options.task}/workflow/stop")
