"""Builds the right-hand pane's lines for the selected row."""

from agentic_site.client.cli.output import fields
from agentic_site.client.cli.prompts import cost_of_run
from agentic_site.client.cli.task_text import next_step
from agentic_site.client.http import Api, JsonObject, Refusal
from agentic_site.client.tui.board import Row
from agentic_site.client.tui.text import BLANK, Span, facts, lines, mark, one_line, section
from agentic_site.client.tui.transcript import Transcript


def title_of(row: Row) -> str:
    if row.kind == "workflow":
        return f"Workflow {one_line(row.record['name'])}"
    if row.kind in ("task", "enrollment"):
        return f"Task #{row.task_id}"
    return f"{row.kind.title()} {row.id}" + (f" of #{row.task_id}" if row.task_id else "")


def at_hand(row: Row) -> list[Span]:
    """Return the lines that can be shown before the server has been asked."""
    if row.kind == "gate":
        return gate_lines(row.record)
    if row.kind == "workflow":
        return lines("\n".join(row.record["problems"]), "red") + lines(row.record["source"])
    return task_lines(row.record, None) if row.kind == "task" else []


def read_task(api: Api, task_id: int) -> list[Span]:
    task = api.get(f"/tasks/{task_id}")
    try:
        enrollment = api.get(f"/tasks/{task_id}/workflow")
    except Refusal:  # The task was never enrolled.
        enrollment = None
    return task_lines(task, enrollment)


def read_run(api: Api, transcript: Transcript) -> tuple[list[Span], bool]:
    """Return a run's lines, and whether it has ended."""
    run = api.get(f"/runs/{transcript.run_id}")  # First: a run that has ended has all its events.
    transcript.catch_up(api)
    cost = run["cost"] and cost_of_run(run)
    changed = [f"{each['change']} {each['path']}" for each in run["changed_files"]]
    changed += ["A restore has undone these changes."] if run["is_undone"] else []
    status = "stopped" if run["status"] == "cancelled" else run["status"]
    return [
        *transcript.lines(is_active=not run["ended_at"]),
        *section("Changed files", lines("\n".join(changed))),
        BLANK,
        *lines(run["error"], "red"),
        *facts(f"{mark(run['status'])[0]} {status}", run["waiting_reason"], run["harness_id"], run["model_used"], cost),
    ], bool(run["ended_at"])


def task_lines(task: JsonObject, enrollment: JsonObject | None) -> list[Span]:
    due = task["deadline"] and fields()({"due": task["deadline"]}, False).replace("  ", " ")
    tags = " ".join(f"#{tag}" for tag in task["tags"])
    is_at_a_gate = "gate_id" in (task.get("next_action") or {})
    standing = dict.fromkeys(task[name].replace("_", " ") for name in ("status", "stage"))
    checks = [f"[{'x' if each['met'] else ' '}] {each['text'] or each['command']}" for each in task.get("checks", [])]
    comments = [
        line
        for each in task.get("comments", [])
        for line in facts(each["actor"], each["created_at"][:10]) + lines(each["text"])
    ]
    return [
        *lines(task["title"], "bold"),
        *facts(*standing, task["priority"], due, tags, *task.get("repositories", [])),
        *lines("" if is_at_a_gate else next_step(task), "yellow"),  # A gate has its own lines, above these.
        *([BLANK, *lines(task["description"])] if task["description"] else []),
        *section("Workflow", enrollment_lines(enrollment) if enrollment else []),
        *section("Checks", lines("\n".join(checks))),
        *section("Summary", lines(task["summary"])),
        *section("Comes after", [_listed(each, f"#{each['id']} {each['title']}") for each in task.get("before", [])]),
        *section("Subtasks", [_listed(each, f"#{each['id']} {each['title']}") for each in task.get("subtasks", [])]),
        *section("Runs", [_listed(each, f"{each['id']} {each['prompt'][:70]}") for each in task.get("runs", [])[:5]]),
        *section("Comments", comments),
    ]


def enrollment_lines(enrollment: JsonObject) -> list[Span]:
    return [
        *facts(enrollment["name"], enrollment["status"]),
        *(_listed(each, f"{each['step']}: {each['outcome'] or each['status']}") for each in enrollment["visits"][-10:]),
        *lines(enrollment["reason"], "yellow"),
    ]


def gate_lines(gate: JsonObject) -> list[Span]:
    """Return all that answering a gate would allow, uncut."""
    detail = gate["detail"]
    found = lines(gate["title"], "bold")
    for name in ("reason", "command", "input", "plan"):
        found += section(name.title(), lines(detail.get(name) or ""))
    for name in ("paths", "options"):
        found += section(name.title(), lines("\n".join(detail.get(name) or [])))
    found += section("Not ticked", lines("\n".join(each["text"] for each in detail.get("unticked", []))))
    for diff in detail.get("diffs", []):
        patch = [(text, {"+": "green", "-": "red"}.get(text[:1], "")) for text, _style in lines(diff["patch"])]
        found += [BLANK, *lines(diff["path"], "bold"), *patch]
    return found


def _listed(record: JsonObject, text: str) -> Span:
    return f"{mark(record['status'])[0]} {one_line(text)}", ""
