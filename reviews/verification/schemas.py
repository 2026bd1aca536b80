from datetime import datetime

from ninja import Field, Schema


class StepOut(Schema):
    label: str
    check_id: int | None = Field(alias="criterion_id")
    process_id: int
    command: str = Field(alias="process.command")
    status: str
    exit_code: int | None = Field(alias="process.exit_code")
    # With the exit code 0, it says why that is no pass.
    error: str
    output: str = Field(alias="process.log")
    # The git tree that a check ran on.
    tree: str
    is_stale: bool
    # It passed only on a retry.
    is_flaky: bool
    # For a failure that is not the work's: setup, program, start, base or hook.
    fault: str


class ProcedureOut(Schema):
    id: int
    task_id: int
    status: str
    progress: str
    error: str
    # A sentence on the work's changes to its tests or checks: that they wait for a person, or were accepted.
    notice: str
    fix_run_id: int | None = Field(alias="fix_id")
    created_at: datetime
    ended_at: datetime | None


class VerificationOut(ProcedureOut):
    gate_id: int | None


class VerificationDetailOut(VerificationOut):
    # Whose fault its failure is: work, environment or blank.
    fault: str
    steps: list[StepOut] = Field(alias="latest_steps")
