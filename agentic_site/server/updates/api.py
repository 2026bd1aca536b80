from datetime import datetime
from typing import Literal

from django.http import HttpRequest
from ninja import Field, Router, Schema, Status

from agentic_site.server.updates import services
from agents.harnesses.models import Harness
from agents.harnesses.updates import update_harness
from agents.processes.api import ProcessOut
from agents.processes.models import Process
from tasks.lib.errors import find

router = Router(tags=["updates"])


class AppVersionOut(Schema):
    installed: str
    source_kind: Literal["checkout", "folder", "git", "wheel", "unknown"]
    source: str
    installer: str
    extras: list[str]
    command: str = Field(description="What upgrades it, in a terminal on its machine.")
    status: Literal["unchecked", "current", "behind", "failed"]
    newest: str
    changes: list[str]
    obstacle: str = Field(description="Why the newest cannot be installed now.")
    error: str = Field(description="Why the check failed.")


class PackageVersionOut(Schema):
    name: str
    installed: str = Field(description="Blank if it cannot be told.")
    newest: str
    is_behind: bool
    obstacle: str
    error: str


class HarnessVersionOut(Schema):
    id: str
    name: str
    packages: list[PackageVersionOut]
    obstacle: str = Field(description="Why it has no packages.")
    can_update: bool
    process_id: int | None = Field(description="Its update, while that is under way.")


class UpdatesOut(Schema):
    checked_at: datetime | None
    app: AppVersionOut
    harnesses: list[HarnessVersionOut]


@router.get("/updates", response=UpdatesOut)
def get_updates(request: HttpRequest) -> dict[str, object]:
    """Gives the installed versions, and what the last check found. It does not use the network."""
    return services.report()


@router.post("/updates/check", response=UpdatesOut)
def check_for_updates(request: HttpRequest, app: bool = True) -> dict[str, object]:
    """Asks npm about the installed agents and, unless `app` is false, the app's source about the app."""
    return services.check(app)


@router.post("/updates/harnesses/{harness_id}", response={201: ProcessOut, 204: None})
def start_harness_update(request: HttpRequest, harness_id: str) -> Status[Process | None]:
    """Updates an agent. Answers with the process that does it, or with 204 if the agent is the newest."""
    process = update_harness(find(Harness, harness_id))
    return Status(201 if process else 204, process)
