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
    port: int
    needs_setup: bool
    warning: str = Field(description="What went wrong while it was made, a sentence a line. Blank if nothing did.")
    editor_url: str
    created_at: datetime
    removed_at: datetime | None
