"""The verbs of `agentic review` that are about the queue."""

from agentic_site.client.cli.output import fields, say, section, table
from agentic_site.client.cli.prompts import show_run
from agentic_site.client.cli.pull_requests import PULL, whole_listing
from agentic_site.client.cli.tree import PAGED, Options, arg, field, given, task_id, verb
from agentic_site.client.cli.verbs.workflow import WAIT, settled, show_status
from agentic_site.client.http import Api, Failure, JsonObject

STEPS = {
    "behavior": "summarize-behavior-changes",
    "risk": "assess-pr-risk",
    "coverage": "analyze-test-coverage",
    "validate": "validate-pr",
    "verify": "verify-pr",
    "review": "review-pr",
}
GITHUB_SECONDS = 15
REFRESH = arg("--refresh", "ask GitHub again, however fresh its last answer is", action="store_true")
AGENT = (
    field("--task", "default: the one that links it; with none, it is imported", type=task_id, dest="task_id"),
    field("--harness-id", "the agent (default: the task's, else the default one)"),
)
show_findings = table("severity", "step", "status", "decision", "occurrence", "title", whole=("title",))


def _verdict(row: JsonObject, step: str) -> str:
    if step in row["in_progress"] or not (report := row["steps"].get(step)):
        return "running" if step in row["in_progress"] else "-"
    return ("unreadable" if report["problem"] else report["verdict"] or "?") + " (stale)" * report["stale"]


def _show_queue(queue: JsonObject, markdown: bool) -> str:
    rows = [
        row
        | {"pr": f"{row['repository']}#{row['number']}"}
        | {name: _verdict(row, step) for name, step in STEPS.items()}
        for row in queue["prs"]
    ]
    if not rows:
        return "None. “agentic review start URL” has an agent review a pull request."
    return table("pr", "readiness", *STEPS, "author", "title")(rows, markdown)


def _show_row(row: JsonObject, markdown: bool) -> str:
    names = "url title state draft author readiness reasons head_commit reviewed_at task_ids github_error"
    steps = [report | {"step": name} for name, step in STEPS.items() if (report := row["steps"].get(step))]
    listed = table("step", "verdict", "commit", "stale", "report")(steps, markdown) if steps else ""
    return fields(*names.split())(row | {"reasons": " ".join(row["reasons"])}, markdown) + section(
        "Reports", listed, markdown
    )


def _row(api: Api, options: Options, refresh: bool = False) -> JsonObject:
    pull = options.pull
    return api.get(f"/reviews/pull/{pull.number}", repository=pull.repository, refresh=refresh, wait=GITHUB_SECONDS)


@verb(
    arg("words", "what its title, author, branches, labels or verdicts hold", nargs="*"),
    arg("--state", "open (default), draft, merged, closed or all", default="open"),
    arg("--repository", "owner/name; several with commas"),
    arg("--author", "a login; several with commas"),
    arg("--task", "only this task's pull requests", type=task_id),
    REFRESH,
    *PAGED,
    show=_show_queue,
)
def queue(api: Api, options: Options) -> object:
    """List the pull requests that have reports, or wait for your review."""
    filters = given(options, "state", "repository", "author", "refresh") | {"q": " ".join(options.words)}
    path = f"/reviews/task/{options.task}" if options.task else "/reviews"
    listed = whole_listing(api, options, path, "prs", **filters, wait=GITHUB_SECONDS)
    if unknown := [row for row in listed["prs"] if row["github_error"] or row["github_pending"]]:
        say(f"GitHub gave no answer for {len(unknown)} of these. {unknown[0]['github_error']}".strip())
    return listed


@verb(PULL, REFRESH, show=_show_row)
def show(api: Api, options: Options) -> object:
    """Show a pull request's light, why it has its colour, and its reports."""
    return _row(api, options, options.refresh)


@verb(PULL, arg("step", f"{', '.join(STEPS)}, or a file's name"), show=lambda report, markdown: report["content"])
def report(api: Api, options: Options) -> object:
    """Print a report."""
    name, step = options.step, STEPS.get(options.step.lower(), options.step.lower())
    if step in STEPS.values() and not (name := _row(api, options)["steps"].get(step, {}).get("report")):
        raise Failure(f"{options.pull} has no {options.step} report.")
    found = api.get(f"/reviews/report/{options.pull.number}/{name}", repository=options.pull.repository)
    if found["truncated"]:
        say("It is cut at 1 MB.")
    return found


@verb(PULL, show=show_findings)
def findings(api: Api, options: Options) -> object:
    """List a pull request's must, should and may findings."""
    return api.get(f"/reviews/findings/{options.pull.number}", repository=options.pull.repository)


@verb(
    PULL,
    arg("decision", type=str.lower, choices=("include", "skip")),
    arg("titles", "as “findings” lists them", nargs="+", metavar="TITLE"),
    arg("--step", "needed only where several steps have one title"),
    arg("--occurrence", "which of a step's findings with that title (default: all)", type=int, metavar="N"),
    show=show_findings,
)
def decide(api: Api, options: Options) -> object:
    """Include findings in what is shared, or skip them."""
    path, repository, decisions = f"/reviews/findings/{options.pull.number}", options.pull.repository, []
    known = api.get(path, repository=repository)
    for title in options.titles:
        steps = sorted({each["step"] for each in known if each["title"] == title.strip()})
        if len(steps) > 1 and not options.step:
            raise Failure(f"Several steps have “{title}”; give --step, one of: {', '.join(steps)}.")
        step = STEPS.get(options.step, options.step) or "".join(steps)
        decisions.append({"step": step, "title": title, "decision": options.decision, **given(options, "occurrence")})
    return api.post(f"{path}/decisions", {"repository": repository, "decisions": decisions})


@verb(PULL, *AGENT, show=show_run)
def share(api: Api, options: Options) -> object:
    """Ask an agent to post the included findings on the pull request."""
    body = {"repository": options.pull.repository, **given(options, "task_id", "harness_id")}
    return api.post(f"/reviews/findings/{options.pull.number}/share", body)


def start_workflow(api: Api, options: Options, workflow: str) -> object:
    body = {"repository": options.pull.repository, "workflow": workflow, **given(options, "task_id", "harness_id")}
    return settled(api, options, api.post(f"/reviews/start/{options.pull.number}", body))


@verb(PULL, *AGENT, WAIT, show=show_status)
def start(api: Api, options: Options) -> object:
    """Have an agent review a pull request in six steps. It only reads, and posts nothing."""
    return start_workflow(api, options, "review-pr")


@verb(arg("--status", "only show how the last one went", action="store_true"))
def scan(api: Api, options: Options) -> object:
    """Ask GitHub now which pull requests wait for your review."""
    state = api.get("/reviews/scan") if options.status else api.post("/reviews/scan")
    if state["error"] and not options.status:
        raise Failure(state["error"], state)
    return state
