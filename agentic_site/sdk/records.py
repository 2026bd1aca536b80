"""The records that the SDK returns. Each has the API's whole answer in `data`."""

from dataclasses import dataclass, field, fields
from datetime import datetime
from pathlib import Path
from typing import Self

from agentic_site.client.http import JsonObject


@dataclass(frozen=True)
class Record:
    data: JsonObject = field(repr=False, compare=False)

    @classmethod
    def of(cls, data: JsonObject, **own: object) -> Self:
        values: JsonObject = {each.name: data.get(each.name) for each in fields(cls)}
        times = [name for name, value in values.items() if value and name.endswith(("_at", "deadline"))]
        return cls(**values | {name: datetime.fromisoformat(data[name]) for name in times} | own | {"data": data})


def file_named(name: str, files: list[str]) -> Path | None:
    """Return the path with that file name. It is on the server's machine."""
    return next((Path(each) for each in files if Path(each).name == name), None)


@dataclass(frozen=True)
class Task(Record):
    id: int
    title: str
    description: str
    status: str
    priority: str
    tags: list[str]
    deadline: datetime | None
    parent_id: int | None
    repository_ids: list[int]
    metadata: JsonObject
    summary: str
    check_count: int
    met_count: int
    created_at: datetime
    updated_at: datetime


@dataclass(frozen=True)
class Check(Record):
    id: int
    task_id: int
    kind: str
    text: str
    command: str
    met: bool
    evidence: str


@dataclass(frozen=True)
class Verification(Record):
    """A verification or a landing, with its steps."""

    id: int
    status: str
    error: str
    steps: list[JsonObject]


@dataclass(frozen=True)
class Run(Record):
    id: int
    task_id: int | None
    status: str
    prompt: str
    harness_id: str | None
    cwd: str
    error: str
    cost: float | None
    changed_files: list[JsonObject]
    ended_at: datetime | None


@dataclass(frozen=True)
class Gate(Record):
    id: int
    task_id: int | None
    kind: str
    title: str
    detail: JsonObject
    state: str


@dataclass(frozen=True)
class Enrollment(Record):
    """A task's way through a workflow."""

    task_id: int
    name: str
    status: str
    reason: str
    at: list[str]
    gate_ids: list[int]
    landed: str
    visits: list[JsonObject]


@dataclass(frozen=True)
class Research(Record):
    id: int
    content: str
    report_path: Path
    sources_path: Path


@dataclass(frozen=True)
class Docs(Record):
    id: int
    content: str
    markdown_path: Path
    json_path: Path


@dataclass(frozen=True)
class PlanStep(Record):
    key: str
    title: str
    description: str
    criteria: list[str]
    commands: list[str]
    after: list[str]
    # Once the plan is accepted.
    task_id: int | None


@dataclass(frozen=True)
class Plan(Record):
    id: int
    goal: str
    status: str
    summary: str
    is_outline: bool
    steps: list[PlanStep]
    markdown_path: Path
    json_path: Path
    mermaid_path: Path
    svg_path: Path | None


@dataclass(frozen=True)
class CommandRecord(Record):
    step: str
    command: str
    status: str
    exit_code: int | None
    output: str


@dataclass(frozen=True)
class PlanRun(Record):
    id: int
    plan_id: int
    allow_run: bool
    error: str
    records: list[CommandRecord]
    log_path: Path
    trace_path: Path
