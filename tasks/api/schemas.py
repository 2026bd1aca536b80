from datetime import datetime
from typing import Any

from ninja import Field, Schema

from tasks.lib.web.api import Body


class Step(Body):
    text: str
    done: bool = False


class ContextOut(Schema):
    task_id: int = Field(alias="pk")
    summary: str
    next_steps: list[dict[str, Any]]
    context_updated_at: datetime | None


class TaskOut(Schema):
    id: int
    title: str
    description: str
    status: str
    priority: str
    tags: list[str]
    deadline: datetime | None
    parent_id: int | None
    repository_ids: list[int]
    person_ids: list[int]
    requester_ids: list[int]
    group_id: int | None
    metadata: dict[str, Any]
    claimed_by: str
    check_count: int
    met_count: int
    open_blockers: int
    summary: str
    next_steps: list[dict[str, Any]]
    context_updated_at: datetime | None
    created_at: datetime
    updated_at: datetime
    # From `rows.MORE_COLUMNS`.
    harness_id: str | None
    budget: float | None


class TaskLinkOut(Schema):
    id: int
    title: str
    status: str
    priority: str
    reason: str = ""


class CheckIn(Body):
    text: str = ""
    kind: str = "criterion"
    # With one, it is met only when that passes in the worktree of `repository_id`, or of the main repository.
    command: str = ""
    repository_id: int | None = None
    # The command runs only for work that changes a file which these match.
    paths: list[str] = []
    retries: int = 0


class CheckOut(Schema):
    id: int
    task_id: int
    kind: str
    text: str
    command: str
    repository_id: int | None
    is_default: bool
    paths: list[str]
    retries: int
    met: bool
    # It passed only on a retry.
    is_flaky: bool
    # It was not run, since the work changes none of its paths.
    is_skipped: bool
    met_at: datetime | None
    met_by: str
    evidence: str
    actor: str
    created_at: datetime


class CommentOut(Schema):
    id: int
    task_id: int
    text: str
    client: str
    actor: str
    created_at: datetime
    edited_at: datetime | None


class PersonOut(Schema):
    id: int
    name: str
    email: str
    handle: str
    aliases: list[str]
    notes: str
    created_at: datetime
    updated_at: datetime


class SnapshotOut(Schema):
    id: int
    reason: str
    label: str
    task_count: int
    client: str
    actor: str
    created_at: datetime


class EventOut(Schema):
    id: int
    task_id: int | None
    type: str
    message: str
    data_json: dict[str, Any] = Field(alias="data")
    client: str
    actor: str
    created_at: datetime
