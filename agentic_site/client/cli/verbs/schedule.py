from agentic_site.client.cli.lookups import full_path, repository_id
from agentic_site.client.cli.output import fields, say, section, table
from agentic_site.client.cli.tree import (
    PAGED,
    Options,
    arg,
    count,
    field,
    given,
    listed,
    number,
    task_id,
    text_or_stdin,
    verb,
)
from agentic_site.client.http import Api, Failure, JsonObject

SCHEDULE = arg("which", "its id or name", metavar="SCHEDULE")
ZONE = field("--timezone", "such as Europe/Paris (default: the server's)")
FIELDS = (
    ZONE,
    field("--command", "a shell script; - reads it from standard input", type=text_or_stdin),
    field("--cwd", "where a command or a prompt runs", type=lambda path: path and full_path(path)),
    field("--prompt", "in place of a command; with a workflow, its task's description", type=text_or_stdin),
    field("--workflow", "in place of a command", metavar="NAME"),
    field("--task", "a prompt or a workflow works on this task", type=task_id, dest="task_id", metavar="TASK"),
    field("--repository", "a command runs in it; a prompt or a workflow gets a new task in it each time"),
    field("--harness-id", "the agent"),
    field("--permissions", "edits, ask or auto"),
    field("--time-limit", "for a command or a prompt", type=count, metavar="SECONDS"),
    field("--enable", action="store_true", dest="enabled"),
    field("--disable", action="store_false", dest="enabled"),
)
NAMES = "name schedule timezone command cwd prompt workflow task_id harness_id permissions time_limit enabled"
CRON = "minute, hour, day, month and weekday, such as “0 3 * * *”"


def path_of(api: Api, which: str) -> str:
    if which.removeprefix("#").isdecimal():
        return f"/schedules/{number(which)}"
    found = [each["id"] for each in api.rows("/schedules")[0] if each["name"].casefold() == which.casefold()]
    if len(found) != 1:
        raise Failure(f"{'Several schedules are' if found else 'No schedule is'} named “{which}”; give an id.")
    return f"/schedules/{found[0]}"


def body_of(api: Api, options: Options) -> JsonObject:
    body = given(options, *NAMES.split())
    if "repository" in options:
        body["repository_id"] = repository_id(api, options.repository) if options.repository else None
    return body


def show_run(run: JsonObject, markdown: bool) -> str:
    names = ("id", "task_name", "status", "exit_code", "error", "process_id", "run_id", "task_id", "started_at")
    return fields(*names)(run, markdown) + section("Output", run["output"], markdown)


@verb(*PAGED, show=table("id", "name", "schedule", "timezone", "enabled", "action", "last_status", "next_run_at"))
def list_(api: Api, options: Options) -> object:
    """List the schedules, with how each went last."""
    return listed(api, options, "/schedules")


@verb(SCHEDULE)
def get(api: Api, options: Options) -> object:
    """Show a schedule."""
    return api.get(path_of(api, options.which))


@verb(arg("--name", required=True), arg("--schedule", CRON, required=True, metavar="CRON"), *FIELDS)
def create(api: Api, options: Options) -> object:
    """Add a schedule."""
    return api.post("/schedules", body_of(api, options))


@verb(SCHEDULE, field("--name"), field("--schedule", CRON, metavar="CRON"), *FIELDS)
def update(api: Api, options: Options) -> object:
    """Change the fields that you give."""
    return api.patch(path_of(api, options.which), body_of(api, options))


@verb(SCHEDULE)
def delete(api: Api, options: Options) -> None:
    """Remove a schedule. Its history stays."""
    api.delete(path := path_of(api, options.which))
    say(f"Removed. Undo with: agentic schedule restore {path.rpartition('/')[2]}")


@verb(arg("id", type=number))
def restore(api: Api, options: Options) -> object:
    """Bring back a schedule that was removed."""
    return api.post(f"/schedules/{options.id}/restore")


@verb(SCHEDULE, arg("--wait", "until it ends; exit 1 unless it succeeds", action="store_true"), show=show_run)
def run(api: Api, options: Options) -> object:
    """Run a schedule now."""
    started = api.post(f"{path_of(api, options.which)}/run")
    states = api.watch(f"/schedules/runs/{started['id']}")
    while options.wait and not started["ended_at"]:
        started = next(states)
    if started["status"] not in ("running", "succeeded"):
        raise Failure(started["error"] or "It was stopped.", started)
    return started


@verb(
    arg("which", "its id or name (default: every schedule)", metavar="SCHEDULE", nargs="?"),
    *PAGED,
    show=table("id", "task_name", "status", "exit_code", "started_at", "process_id", "error"),
)
def runs(api: Api, options: Options) -> object:
    """List past runs, newest first."""
    return listed(api, options, f"{path_of(api, options.which) if options.which else '/schedules'}/runs")


@verb(arg("schedule", CRON, metavar="CRON"), ZONE, field("--count", "up to 20 (default: 5)", type=count))
def preview(api: Api, options: Options) -> object:
    """Say when an expression is due next."""
    return api.get("/schedules/preview", **given(options, "schedule", "timezone", "count"))
