from ninja import Field, Schema

from reviews.verification.schemas import ProcedureOut, StepOut


class LandingPartOut(Schema):
    worktree_id: int
    repository: str = Field(alias="worktree.repository.name")
    branch: str
    method: str
    base: str
    result: str
    is_landed: bool
    conflicts: list[str]
    pull_request_id: int | None
    pull_request_url: str | None = Field(None, alias="pull_request.url")


class LandingOut(ProcedureOut):
    kind: str
    message: str
    pushes: bool
    reverts_id: int | None
    # One for each repository.
    parts: list[LandingPartOut]


class LandingDetailOut(LandingOut):
    fault: str
    steps: list[StepOut] = Field(alias="latest_steps")
