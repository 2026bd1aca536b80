from datetime import datetime

from ninja import Field, Schema

from agents.runs.models import Run
from agents.runs.sessions.models import Session
from agents.terminals.session_links import reopen_links
from tasks.lib.json_types import JsonObject


class RunOut(Schema):
    id: int
    task_id: int | None
    kind: str
    # The workflow step that it works on.
    visit_id: int | None
    status: str
    prompt: str
    mentions: list[JsonObject]
    is_waking: bool = Field(description="The agent began this turn by itself; `prompt` says why.")
    view: str
    harness_id: str | None = Field(alias="session.harness_id")
    session: int = Field(alias="session.pk")
    session_id: str = Field(alias="session.external_id")
    worktree_id: int | None = Field(alias="session.worktree_id")
    cwd: str = Field(alias="session.cwd")
    permissions: str
    sandbox: str = Field(alias="sandbox_name", description="What it was started in, or `none`. Blank until then.")
    model: str
    mode: str
    effort: str
    model_used: str
    attempt: int
    waiting_for: str
    waiting_reason: str
    stop_reason: str
    error: str
    before_checkpoint_id: int | None = Field(alias="before_id")
    after_checkpoint_id: int | None = Field(alias="after_id")
    changed_files: list[JsonObject]
    changed_count: int
    is_undone: bool = Field(description="A restore has taken its changes away.")
    input_tokens: int | None
    cached_tokens: int | None
    output_tokens: int | None
    cost: float | None
    is_cost_estimated: bool
    unpriced_tokens: int
    is_usage_partial: bool
    context_used: int | None
    context_size: int | None
    created_at: datetime
    started_at: datetime | None
    ended_at: datetime | None
    links: list[dict[str, str]]

    @staticmethod
    def resolve_links(run: Run) -> list[dict[str, str]]:
        return reopen_links(run.session)


class SessionOut(Schema):
    id: int
    task_id: int | None
    harness_id: str | None
    session_id: str = Field(alias="external_id")
    label: str
    cwd: str
    is_attached: bool
    created_at: datetime
    links: list[dict[str, str]]

    @staticmethod
    def resolve_links(session: Session) -> list[dict[str, str]]:
        return reopen_links(session)


class UsageOut(Schema):
    """A sum is null if no run reported it, and a lower bound if some did not."""

    runs: int
    input_tokens: int | None
    cached_tokens: int | None
    output_tokens: int | None
    cost: float | None
    runs_with_estimate: int
    runs_without_cost: int
    runs_without_tokens: int
