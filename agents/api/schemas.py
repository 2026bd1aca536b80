from datetime import datetime

from ninja import Field, Schema


class WorktreeOut(Schema):
    id: int
    task_id: int
    repository_id: int
    branch: str
    base: str
    path: str
    status: str
    editor_url: str
    created_at: datetime
    removed_at: datetime | None


class RunOut(Schema):
    id: int
    task_id: int | None
    kind: str
    status: str
    prompt: str
    harness_id: str | None = Field(alias="session.harness_id")
    session_id: str = Field(alias="session.external_id")
    worktree_id: int | None = Field(alias="session.worktree_id")
    cwd: str = Field(alias="session.cwd")
    permissions: str
    model: str
    attempt: int
    stop_reason: str
    error: str
    context_used: int | None
    context_size: int | None
    created_at: datetime
    started_at: datetime | None
    ended_at: datetime | None
