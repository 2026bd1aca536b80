from datetime import datetime

from ninja import Schema


class ChangeOut(Schema):
    id: int
    task_id: int
    title: str
    change_class: str
    status: str
    repository_id: int | None
    worktree_id: int | None
    landing_id: int | None
    external_ref: str
    human_intervened: bool
    intervention_count: int
    harness: str
    model: str
    cost: float | None
    opened_at: datetime
    verified_at: datetime | None
    accepted_at: datetime | None
    closed_at: datetime | None
    notes: str
    created_at: datetime
    updated_at: datetime


class InterventionOut(Schema):
    id: int
    change_id: int
    kind: str
    note: str
    created_at: datetime


class ChangeDetailOut(ChangeOut):
    interventions: list[InterventionOut]
