"""Reads the rows of the four lists: tasks, runs, workflows and gates."""

from dataclasses import dataclass, field

from agentic_site.client.http import Api, JsonObject
from agentic_site.client.tui.text import Span, mark, one_line

PAGE = 100
LATEST_RUNS = 20
VIEWS = {
    "Unfinished": ("/tasks", "open,in_progress,in_review,blocked"),
    "Ready": ("/tasks/ready", None),
    "In progress": ("/tasks", "in_progress"),
    "In review": ("/tasks", "in_review"),
    "Blocked": ("/tasks", "blocked"),
    "Closed": ("/tasks", "done,cancelled"),
    "All": ("/tasks", None),
}


@dataclass(frozen=True)
class Filter:
    view: str = "Unfinished"
    words: str = ""
    limit: int = PAGE


@dataclass(frozen=True)
class Row:
    kind: str
    id: int | str
    spans: list[Span]
    record: JsonObject = field(default_factory=dict)

    @property
    def key(self) -> tuple[str, int | str]:
        return self.kind, self.id

    @property
    def task_id(self) -> int | None:
        return self.record.get("id" if self.kind == "task" else "task_id")


@dataclass
class Board:
    tasks: list[JsonObject] = field(default_factory=list)
    has_more_tasks: bool = False
    active_runs: list[JsonObject] = field(default_factory=list)
    ended_runs: list[JsonObject] = field(default_factory=list)
    enrollments: list[JsonObject] = field(default_factory=list)
    gates: list[JsonObject] = field(default_factory=list)
    workflows: list[JsonObject] = field(default_factory=list)

    @classmethod
    def read(cls, api: Api, shown: Filter, workflows: list[JsonObject] | None) -> "Board":
        path, status = VIEWS[shown.view]
        tasks, has_more = api.rows(path, shown.limit, {"status": status, "q": shown.words.strip() or None})
        # In this order, a run that ends between the two is still in one of them.
        active = api.rows("/runs", query={"status": "active"})[0]
        latest = api.get("/runs", limit=LATEST_RUNS + min(len(active), PAGE))
        ended = {run["id"]: run for run in latest if run["ended_at"]}
        return cls(
            tasks,
            has_more,
            [run for run in active if run["id"] not in ended],
            list(ended.values()),
            api.rows("/enrollments", query={"active": "true"})[0],
            api.rows("/gates")[0],
            api.get("/workflows") if workflows is None else workflows,
        )

    def rows(self) -> dict[str, list[Row]]:
        held = {gate["detail"].get("run_id") for gate in self.gates}
        return {
            "tasks": [_row("task", task, task["stage"], task["id"], task["title"]) for task in self.tasks],
            "runs": [
                _row("run", run, "waiting" if run["id"] in held else run["status"], run["task_id"], run["prompt"])
                for run in self.active_runs + self.ended_runs
            ],
            "workflows": [
                *(
                    _row("enrollment", each, each["status"], each["task_id"], " ".join([each["name"], *each["at"]]))
                    for each in self.enrollments
                ),
                *(
                    Row("workflow", f"{each['name']} {each['repository_id']}", [(one_line(each["name"]), "")], each)
                    for each in self.workflows
                ),
            ],
            "gates": [_row("gate", gate, "waiting", gate["task_id"], gate["title"]) for gate in self.gates],
        }

    def gates_of(self, row: Row) -> list[JsonObject]:
        if row.kind == "gate":
            return [row.record]
        if row.kind == "run":
            return [gate for gate in self.gates if gate["detail"].get("run_id") == row.id]
        return [gate for gate in self.gates if row.task_id and gate["task_id"] == row.task_id]

    def enrollment_of(self, row: Row) -> JsonObject | None:
        return next((each for each in self.enrollments if each["task_id"] == row.task_id), None)

    def run_of(self, row: Row) -> JsonObject | None:
        """Return a run's own record, or the run that a task's agent is working on."""
        if row.kind == "run":
            return row.record
        own = [run for run in self.active_runs if row.task_id and run["task_id"] == row.task_id]
        return min(reversed(own), key=lambda run: run["status"] != "running", default=None)


def _row(kind: str, record: JsonObject, status: str, task_id: int | None, title: str) -> Row:
    spans = [mark(status), (f" #{task_id} " if task_id else " ", "dim"), (one_line(title), "")]
    return Row(kind, record["id"], spans, record)
