from datetime import datetime
from typing import Any

from ninja import Field, Schema

from tasks.web.api import Body


class Step(Body):
    text: str
    done: bool = False


class ContextOut(Schema):
    task_id: int = Field(alias="pk")
    summary: str
    next_steps: list[dict[str, Any]]
    context_updated_at: datetime | None


class TaskFields(Schema):
    id: int
    title: str
    description: str
    status: str
    priority: str
    repository_ids: list[int]
    group_id: int | None
    summary: str
    next_steps: list[dict[str, Any]]
    context_updated_at: datetime | None
    created_at: datetime
    updated_at: datetime


class EventOut(Schema):
    id: int
    task_id: int | None
    type: str
    message: str
    data_json: dict[str, Any] = Field(alias="data")
    client: str
    actor: str
    created_at: datetime
