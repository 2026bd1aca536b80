from agentic_site.client.cli.output import fields, say, section, table
from agentic_site.client.cli.scopes import AGENT, LOCAL, scope
from agentic_site.client.cli.tree import Options, arg, count, field, given, number, task_id, verb
from agentic_site.client.http import Api, Failure, JsonObject

SECTIONS = {
    "waiting": ("Waits for you", "task_id", "title", "gate_id", "cost", "why"),
    "landed": ("Landed", "task_id", "title", "cost", "why"),
    "working": ("Being worked on", "task_id", "title", "step", "cost", "why"),
    "pull_requests": ("Pull request open", "task_id", "title", "cost", "why"),
    "unchanged": ("Done with no change", "task_id", "title", "cost"),
    "ended": ("Ended without landing", "task_id", "title", "cost", "why"),
    "ready": ("Ready", "task_id", "title"),
    "blocked": ("Blocked", "task_id", "title", "why"),
    "left": ("Left alone", "task_id", "title", "why"),
}
FACTS = (
    *("running", "summary", "workflow", "filter", "plan_ids", "max", "stack_depth", "second_agent", "keeps_awake"),
    *("started_at", "stopped_because", "cost", "budget"),
)
PLAN = arg("plan", "the plan's id", type=number)


def dollars(amount: float | None) -> str:
    return f"${amount:.2f}" if amount else ""


def show_report(report: JsonObject, markdown: bool) -> str:
    if not (usage := report["usage"]):
        return "The autopilot has not been started."
    cost = dollars(usage["cost"]) + (
        f" ({usage['runs_without_cost']} runs reported none)" if usage["runs_without_cost"] else ""
    )
    cost += " (estimate)" if usage["runs_with_estimate"] else ""
    budget = f"{dollars(report['budget'])} (${report['spent']:.2f} spent)" if report["budget"] else ""
    facts = {"cost": cost.strip(), "budget": budget, "filter": report["query"]}
    text = fields(*FACTS)(report | facts | {"second_agent": report["fallback_harness_id"]}, markdown)
    for name, (title, *columns) in SECTIONS.items():
        rows = [row | {"cost": dollars(row["cost"])} for row in report[name]]
        shown = [*columns, *(["agents"] if report["fallback_harness_id"] and "cost" in columns else [])]
        text += section(f"{title} ({len(rows)})", (rows and table(*shown)(rows, markdown)) or "", markdown)
    return text + section("Stacks", "\n".join(show_layer(each, markdown) for each in report["stacks"]), markdown)


def show_layer(layer: JsonObject, markdown: bool) -> str:
    level, below = layer["level"], ", ".join(f"#{pk}" for pk in layer["stands_on"])
    indent = "  " * level + "- " if markdown else "  " * (level - 1) + "└ " * bool(level)
    notes = "; ".join(
        filter(None, [layer["section"] and SECTIONS[layer["section"]][0].lower(), below and f"on {below}"])
    )
    return f"{indent}#{layer['task_id']} {' '.join(layer['title'].split())}" + (f" ({notes})" if notes else "")


@verb(
    arg("--workflow", "what each task goes through", required=True, metavar="NAME"),
    field("--max", "how many tasks are worked on at once (default: 2)", type=count, metavar="N"),
    field("--budget", "US dollars for all of them together", type=lambda text: text.removeprefix("$"), metavar="USD"),
    field("--tag", "repeat it; every one must match", action="append"),
    field("--priority", "one, or several with commas", action="append"),
    field("--person", "an id, name, email, handle or alias"),
    field("--parent", "only its subtasks", type=task_id, dest="parent_id", metavar="TASK"),
    field("--query -q", "words in its text", dest="q"),
    field("--plan", "also this plan's tasks; repeat it", type=number, action="append", dest="plan_ids", metavar="ID"),
    field("--stack-depth", "the most tasks in one stack (default: 5)", type=count, metavar="N"),
    arg("--no-stacks", "start a task only once its blockers have landed", action="store_true"),
    *LOCAL,
    *AGENT,
    field("--fallback-harness-id", "a second agent, which takes over at a usage limit", metavar="ID"),
    show=show_report,
)
def start(api: Api, options: Options) -> object:
    """Take the ready tasks that match, best first, until you stop it."""
    body = given(options, "workflow", "max", "budget", "tag", "priority", "person", "parent_id", "q")
    body |= given(options, "harness_id", "permissions") | {"repository_id": scope(api, options)}
    body |= given(options, "plan_ids", "stack_depth", "fallback_harness_id")
    if options.no_stacks and body.setdefault("stack_depth", 1) != 1:
        raise Failure("Give --stack-depth or --no-stacks, not both.")
    report = api.post("/autopilot/start", body)
    if not any(report[name] for name in SECTIONS):
        say("No open task matches yet. It takes the first that does.")
    return report


@verb(arg("--now", "also stop the tasks that are being worked on", action="store_true"), show=show_report)
def stop(api: Api, options: Options) -> object:
    """Take no more tasks. Those under way go on to their ends."""
    return api.post("/autopilot/stop", {"now": options.now})


@verb(arg("id", "an earlier start (default: the latest)", type=number, nargs="?"), show=show_report)
def status(api: Api, options: Options) -> object:
    """Report what has landed, what waits for you and why, and what it cost."""
    return api.get("/autopilot", id=options.id)


@verb(PLAN, show=show_report)
def add(api: Api, options: Options) -> object:
    """Have the autopilot that is on take an accepted plan's tasks too."""
    return api.put(f"/autopilot/plans/{options.plan}", {})


@verb(PLAN, show=show_report)
def remove(api: Api, options: Options) -> object:
    """Take no more tasks of a plan that was added."""
    return api.delete(f"/autopilot/plans/{options.plan}")
