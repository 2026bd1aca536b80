"""The changes that can be asked for, and which of them fit a row as it stands."""

from dataclasses import dataclass, field

from agentic_site.client.cli.lookups import here
from agentic_site.client.http import JsonObject
from agentic_site.client.tui.board import Board, Row

# A gate's yes and no, as the pages word them.
ANSWERS = {
    "permission": ("Allow", "Reject"),
    "verify": ("Allow", "Reject"),
    "workflow": ("Approve", "Reject"),
    "parked": ("Resume", "Stop the workflow"),
    "retry": ("Retry", "Leave it"),
    "budget": ("Allow more", "Leave it"),
    "question": ("Yes", "No"),
}


@dataclass(frozen=True)
class Write:
    label: str
    path: str
    # The message to show afterwards, which can name fields of the answer.
    done: str
    body: JsonObject = field(default_factory=dict)
    # The field that takes the composer's text, if it has one.
    typed: str = ""
    may_be_blank: bool = False
    # The kind of row that it makes, which is then selected.
    makes: str = ""

    def body_with(self, text: str) -> JsonObject:
        if self.typed == "line":
            line, _newline, description = text.strip().partition("\n")
            return self.body | {"line": line, "description": description.strip()}
        return self.body | ({self.typed: text} if self.typed else {})


def new_task() -> Write:
    return Write("New task", "/tasks", "Created #{id}.", {"here": here()}, "line", makes="task")


def comment(task_id: int) -> Write:
    return Write("Comment", f"/tasks/{task_id}/comments", "Commented on #{task_id}.", typed="text")


def resume(task_id: int) -> Write:
    return Write("Resume", f"/tasks/{task_id}/workflow/resume", "Resumed #{task_id}.", typed="note", may_be_blank=True)


def approve(task_id: int) -> Write:
    return Write("Approve and close it", f"/tasks/{task_id}/approve", "Approved #{id}.")


def enroll(task_id: int, workflow: JsonObject) -> Write:
    label = f"{workflow['name']}  {workflow['description']}"
    return Write(label, f"/tasks/{task_id}/workflow", "Enrolled #{task_id} in {name}.", {"name": workflow["name"]})


def prompts(board: Board, row: Row) -> list[Write]:
    run, body = board.run_of(row), {}
    if not (run or row.task_id):
        return []
    if run:
        body = {"session": run["session"]}
        if not run["visit_id"] and run["permissions"] != "read":  # Else “ask” would lapse into the harness's default.
            body |= {name: run[name] for name in ("permissions", "model", "mode", "effort")}
    path = f"/tasks/{row.task_id}/runs" if row.task_id else "/runs"
    if not (run and any(each["session"] == run["session"] for each in board.active_runs)):
        return [Write("Prompt", path, "Sent as run {id}.", body, "prompt", makes="run")]
    return [
        Write("Follow up", path, "Queued as run {id}.", body, "prompt"),
        Write("Steer", path, "Steered with run {id}.", body | {"steer": True}, "prompt", makes="run"),
    ]


def typed_answers(gate: JsonObject) -> list[Write]:
    if gate["kind"] == "question":
        return [_answer(gate, "Answer", "approve", typed="note")]
    yes, no = _yes_and_no(gate)
    return [_answer(gate, no, "reject", typed="note"), _answer(gate, yes, "approve", typed="note")]


def answers(gate: JsonObject) -> list[Write]:
    (yes, no), detail = _yes_and_no(gate), gate["detail"]
    found = [_answer(gate, each, "approve", {"note": each}) for each in detail.get("options", [])]
    found = found or [_answer(gate, yes, "approve")]
    if rules := ", ".join(f"{each} …" for each in detail.get("rules", [])):
        found.append(_answer(gate, f"Always allow {rules} in this repository", "always"))
    if what := detail.get("remember"):
        label = f"Always for this {what}" if "allowance" in detail else f"Allow {what} for the session"
        found.append(_answer(gate, label, "approve", {"remember": True}))
    return [*found, _answer(gate, no, "reject")]


def composer_modes(board: Board, row: Row) -> list[Write]:
    """Return what a typed text can be sent as for this row, the likeliest first."""
    if row.kind == "gate":
        return typed_answers(row.record)
    questions = [gate for gate in board.gates_of(row) if gate["kind"] == "question"]
    modes = typed_answers(questions[0]) if questions else []
    if (enrollment := board.enrollment_of(row)) and enrollment["status"] == "parked":
        modes.append(resume(enrollment["task_id"]))
    return [*modes, *prompts(board, row), *([comment(row.task_id)] if row.task_id else [])]


def aborts(board: Board, row: Row) -> list[Write]:
    found = []
    if (run := board.run_of(row)) and not run["ended_at"]:
        found.append(Write(f"Stop run {run['id']}", f"/runs/{run['id']}/cancel", "Stopping run {id}."))
    if board.enrollment_of(row):
        found.append(Write("Stop the workflow", f"/tasks/{row.task_id}/workflow/stop", "Stopped {name}."))
    return found if row.kind == "run" else found[::-1]


def retry(run: JsonObject) -> Write:
    return Write("Send its prompt again", f"/runs/{run['id']}/retry", "Sent again as run {id}.", makes="run")


def _yes_and_no(gate: JsonObject) -> tuple[str, str]:
    yes, no = ANSWERS.get(gate["kind"], ANSWERS["workflow"])
    if gate["detail"].get("unticked"):
        return "Tick and approve", "Send back" if gate["detail"].get("sends_back") else no
    return "Land it" if gate["kind"] == "parked" and gate["detail"].get("lands") else yes, no


def _answer(gate: JsonObject, label: str, verb: str, body: JsonObject | None = None, typed: str = "") -> Write:
    if verb == "approve" and (unticked := gate["detail"].get("unticked")):
        body = (body or {}) | {"tick": [each["id"] for each in unticked]}
    return Write(label, f"/gates/{gate['id']}/{verb}", "Answered gate {id}.", body or {}, typed)
