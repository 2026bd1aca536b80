import json

from agentic_site.client.cli.lookups import file_text, full_path, repository_here, repository_id
from agentic_site.client.cli.output import fields, say, section, table
from agentic_site.client.cli.procedures import NO_WAIT
from agentic_site.client.cli.run_output import follow
from agentic_site.client.cli.tree import PAGED, TASK, Options, arg, field, given, listed, number, verb
from agentic_site.client.http import Api, Failure, JsonObject

PLAN = arg("plan", "the plan's id", type=number)
PLANNING = (
    field("--mode", "parallel (the default), prototype or exploration"),
    arg("--repository", "its id, name or path (default: the one that you are in)"),
    field("--harness-id", "the agent that plans"),
    field(
        "--item",
        "research, docs or another item for it to read; repeat it",
        type=number,
        action="append",
        dest="item_ids",
        metavar="ID",
    ),
    field("--no-agent", "give the plain four-phase outline", action="store_true"),
)


def show_plan(plan: JsonObject, markdown: bool) -> str:
    text = fields("id", "goal", "mode", "status", "error", "summary")(plan, markdown)
    for task in plan["tasks"]:
        lists = {name: "\n".join(task[name]) for name in ("criteria", "commands")}
        facts = fields("task_id", "after", "description", "criteria", "commands")(
            {"task_id": None} | task | lists, markdown
        )
        text += section(f"{task['key']}: {task['title']}", facts or "-", markdown)
    following = {
        "proposed": f"agentic plan accept {plan['id']}",
        "accepted": f"agentic autopilot start --workflow feature-dev --tag {plan['tag']}\n"
        f"Or, if the autopilot is on: agentic autopilot add {plan['id']}",
    }
    return (
        text
        + section("Files", "\n".join(plan["files"]), markdown)
        + section("Next", following.get(plan["status"], ""), markdown)
    )


def show_run(run: JsonObject, markdown: bool) -> str:
    text = table("status", "exit_code", "step", "command", "note", whole=("command",))(run["records"], markdown)
    text += f"\n\nThey ran in {run['cwd']}" if run["allow_run"] and run["cwd"] else "\n\nNothing was executed."
    return text + section("Files", "\n".join(run["files"]), markdown)


def show_comparison(prototypes: list[JsonObject], markdown: bool) -> str:
    rows = [
        each
        | {
            "checks": f"{sum(check['met'] for check in each['checks'])}/{len(each['checks'])}",
            "cost": each["usage"]["cost"],
        }
        for each in prototypes
    ]
    return table("task_id", "title", "status", "checks", "cost", "added", "removed", "files", "is_picked")(
        rows, markdown
    )


def proposed(api: Api, options: Options, goal: str, waits: bool = True) -> JsonObject:
    place = repository_id(api, options.repository) if options.repository else repository_here(api)
    if not place and len(known := api.get("/repositories", limit=2)) == 1:
        place = known[0]["id"]
    plan = api.post(
        "/plans", {"goal": goal, "repository_id": place, **given(options, "mode", "harness_id", "no_agent", "item_ids")}
    )
    if plan["run_id"] and waits:
        say("An agent is reading the repository…" if place else "An agent is planning. It has no repository to read.")
        for _event in follow(api, plan["run_id"]):
            pass
        if (plan := api.get(f"/plans/{plan['id']}"))["error"]:
            raise Failure(plan["error"], plan)
    return plan


@verb(arg("goal", "what to reach", nargs="+"), *PLANNING, NO_WAIT, show=show_plan)
def create(api: Api, options: Options) -> object:
    """Have an agent propose tasks for a goal. The verb can be left out."""
    return proposed(api, options, " ".join(options.goal), not options.no_wait)


@verb(*PAGED, show=table("id", "status", "mode", "goal"))
def list_(api: Api, options: Options) -> object:
    """List the plans, newest first."""
    return listed(api, options, "/plans")


@verb(PLAN, show=show_plan)
def show(api: Api, options: Options) -> object:
    """Show a plan's tasks, with their commands."""
    return api.get(f"/plans/{options.plan}")


@verb(PLAN, arg("file", "its plan.json, as you have edited it; - reads standard input"), show=show_plan)
def edit(api: Api, options: Options) -> object:
    """Replace a plan's tasks."""
    try:
        edited = json.loads(file_text(options.file))
    except (ValueError, RecursionError) as error:
        raise Failure(f"{options.file} is not valid JSON: {error}.") from None
    stored = api.get(f"/plans/{options.plan}")
    for name in ("goal", "mode") if isinstance(edited, dict) else ():
        if edited.get(name, stored[name]) != stored[name]:
            raise Failure(f"Only a plan's tasks can be edited; for another {name}, make a new plan.")
    return api.put(f"/plans/{options.plan}", {"tasks": edited.get("tasks") if isinstance(edited, dict) else edited})


@verb(PLAN, field("--workflow", "also enroll each task in this", metavar="NAME"), show=show_plan)
def accept(api: Api, options: Options) -> object:
    """Create its tasks and their dependencies, and so approve their commands."""
    return api.post(f"/plans/{options.plan}/accept", given(options, "workflow"))


@verb(PLAN, show=fields("id", "status"))
def discard(api: Api, options: Options) -> object:
    """Drop a plan that was not accepted."""
    return api.delete(f"/plans/{options.plan}")


@verb(
    arg("plan", "a plan's id, or a goal to plan first", nargs="+"),
    field("--allow-run", "execute them; without it nothing is run", action="store_true"),
    field("--cwd", "where (default: a fresh copy of the repository)", type=full_path, metavar="PATH"),
    *PLANNING,
    show=show_run,
)
def run(api: Api, options: Options) -> object:
    """Rehearse a plan's commands, and write run_log.md and run_trace.json."""
    typed = " ".join(options.plan)
    plan_id = number(typed) if typed.removeprefix("#").isdecimal() else proposed(api, options, typed)["id"]
    result = api.post(f"/plans/{plan_id}/runs", given(options, "allow_run", "cwd"))
    states = api.watch(f"/plan-runs/{result['id']}")
    while not result["ended_at"]:
        result = next(states)
    bad = [each for each in result["records"] if each["status"] in ("failed", "blocked", "interrupted")]
    if result["error"] or (bad and result["allow_run"]):
        raise Failure(result["error"] or f"{len(bad)} of its commands did not pass.", result)
    return result


@verb(PLAN, show=show_comparison)
def compare(api: Api, options: Options) -> object:
    """Show its prototypes side by side: diff, checks and cost."""
    return api.get(f"/plans/{options.plan}/comparison")


@verb(PLAN, TASK, show=fields("id", "picked_id"))
def pick(api: Api, options: Options) -> object:
    """Keep one prototype, and cancel the others."""
    return api.post(f"/plans/{options.plan}/pick", {"task_id": options.task})
