from agentic_site.client.cli.output import fields, say, section, table
from agentic_site.client.cli.scopes import AGENT, LOCAL, scope
from agentic_site.client.cli.tree import Options, arg, count, field, given, number, task_id, verb
from agentic_site.client.http import Api, JsonObject

SECTIONS = {
    "waiting": ("Waits for you", "task_id", "title", "gate_id", "cost", "why"),
    "landed": ("Landed", "task_id", "title", "cost", "why"),
    "working": ("Being worked on", "task_id", "title", "step", "cost", "why"),
    "ended": ("Ended without landing", "task_id", "title", "cost", "why"),
    "ready": ("Ready", "task_id", "title"),
    "blocked": ("Blocked", "task_id", "title", "why"),
    "left": ("Left alone", "task_id", "title", "why"),
}


def dollars(amount: float | None) -> str:
    return f"${amount:.2f}" if amount else ""


def show_report(report: JsonObject, markdown: bool) -> str:
    if not (usage := report["usage"]):
        return "The autopilot has not been started."
    cost = dollars(usage["cost"]) + (
        f" ({usage['runs_without_cost']} runs reported none)" if usage["runs_without_cost"] else ""
    )
    cost += " (estimate)" if usage["runs_with_estimate"] else ""
    facts = report | {"cost": cost.strip(), "budget": dollars(report["budget"]), "filter": report["query"]}
    text = fields("running", "workflow", "filter", "max", "started_at", "stopped_because", "cost", "budget")(
        facts, markdown
    )
    for name, (title, *columns) in SECTIONS.items():
        rows = [row | {"cost": dollars(row["cost"])} for row in report[name]]
        text += section(f"{title} ({len(rows)})", (rows and table(*columns)(rows, markdown)) or "", markdown)
    return text


@verb(
    arg("--workflow", "what each task goes through", required=True, metavar="NAME"),
    field("--max", "how many tasks are worked on at once (default: 2)", type=count, metavar="N"),
    field("--budget", "US dollars for all of them together", type=lambda text: text.removeprefix("$"), metavar="USD"),
    field("--tag", "repeat it; every one must match", action="append"),
    field("--priority", "one, or several with commas", action="append"),
    field("--person", "an id, name, email, handle or alias"),
    field("--parent", "only its subtasks", type=task_id, dest="parent_id", metavar="TASK"),
    field("--query -q", "words in its text", dest="q"),
    *LOCAL,
    *AGENT,
    show=show_report,
)
def start(api: Api, options: Options) -> object:
    """Take the ready tasks that match, best first, until you stop it."""
    body = given(options, "workflow", "max", "budget", "tag", "priority", "person", "parent_id", "q")
    body |= given(options, "harness_id", "permissions") | {"repository_id": scope(api, options)}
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
