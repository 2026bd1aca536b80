"""API routes for landings, reverts, updates from the base and the conflict radar."""

from datetime import datetime

from django.http import HttpRequest, HttpResponse
from ninja import Field, Query, Router, Schema, Status

from agents.job_queue.services import stop_job
from agents.runs.models import Run
from agents.runs.schemas import RunOut
from reviews.comments.follow_ups import ask_to_fix
from reviews.landing import radar, services, standing, sync
from reviews.landing.models import Landing
from reviews.landing.schemas import LandingDetailOut, LandingOut
from tasks.lib.errors import find
from tasks.lib.web.api import Body, Paging, agents_too
from tasks.models import Task

router = Router(tags=["verification and landing"])


class ShippingIn(Body):
    # The commit's.
    message: str = ""
    # Where a repository has several; else its newest is taken.
    worktree_id: int | None = None
    # The diff's `fingerprint` as last read. If the files have changed since, the answer is 412.
    expected: str = ""
    # The `fingerprint` of the task's test changes, to accept them. If they have changed since, the answer is 412.
    accept: str = ""


class LandingIn(ShippingIn):
    method: str = ""
    # Whether to push it to the base's remote. The default is how the repository finishes its work.
    push: bool | None = None


class SyncIn(Body):
    worktree_id: int | None = None


class SyncOut(Schema):
    worktree_id: int = Field(alias="worktree.pk")
    base: str
    # How many commits the worktree has gained. Restoring the checkpoint undoes that.
    commits: int
    checkpoint_id: int | None = Field(None, alias="checkpoint.pk")
    # With conflicts nothing has changed yet, and this run resolves them.
    conflicts: list[str]
    run_id: int | None = Field(None, alias="run.pk")
    message: str


class BaseStandingOut(Schema):
    worktree_id: int = Field(alias="worktree.pk")
    # The side of the base that the work builds on, such as main or origin/main.
    base: str
    # How many of its commits the worktree lacks.
    behind: int
    fetched_at: datetime | None
    # Says that the last fetch failed, or that the local and the remote branch have diverged.
    notice: str


class RevertIn(Body):
    # The start of the commit's message.
    message: str = ""


class ConflictOut(Schema):
    task_id: int
    worktree_id: int
    branch: str
    # Both are null for a conflict with the base.
    other_task_id: int | None
    other_worktree_id: int | None
    files: list[str]


def find_landing(landing_id: int) -> Landing:
    return find(
        Landing.objects.prefetch_related("parts__worktree__repository", "parts__pull_request", "steps__process"),
        landing_id,
    )


@router.get("/conflicts", response=list[ConflictOut], auth=agents_too)
def list_conflicts(request: HttpRequest, task_id: int | None = None) -> list[dict[str, object]]:
    """Lists what would conflict with a base, or with another open task's worktree."""
    return [
        {
            "task_id": each.worktree.task_id,
            "worktree_id": each.worktree.pk,
            "branch": each.branch,
            "other_task_id": each.other and each.other.task_id,
            "other_worktree_id": each.other and each.other.pk,
            "files": each.files,
        }
        for each in radar.conflicts(find(Task, task_id) if task_id else None)
    ]


@router.post("/tasks/{task_id}/land", response={201: LandingDetailOut})
def land(request: HttpRequest, task_id: int, body: LandingIn | None = None) -> Status[Landing]:
    """Queues a landing of the work as it is now. If it passes, the branch advances and the task is done."""
    return Status(201, services.land(find(Task, task_id), **(body.given() if body else {})))


@router.get("/tasks/{task_id}/sync", response=list[BaseStandingOut])
def get_standing(request: HttpRequest, task_id: int) -> list[standing.Standing]:
    """Gives how far each worktree is behind its base, as that was last fetched."""
    return standing.of_task(find(Task, task_id))


@router.post("/tasks/{task_id}/sync", response=list[SyncOut])
def sync_task(request: HttpRequest, task_id: int, body: SyncIn | None = None) -> list[sync.Update]:
    """Fetches each worktree's base and merges it in, after a checkpoint. A conflict is handed to the agent."""
    return sync.sync_task(find(Task, task_id), body.worktree_id if body else None)


@router.post("/tasks/{task_id}/revert", response={201: LandingDetailOut})
def revert_task(request: HttpRequest, task_id: int, body: RevertIn | None = None) -> Status[Landing]:
    """Queues the revert of the task's latest landing."""
    return Status(201, services.revert(services.last_landed(find(Task, task_id)), body.message if body else ""))


@router.get("/landings", response=list[LandingOut])
def list_landings(
    request: HttpRequest, response: HttpResponse, paging: Query[Paging], task_id: int | None = None
) -> list[Landing]:
    """Lists landings, reverts and pull requests, newest first."""
    landings = find(Task, task_id).landings if task_id else Landing.objects
    return paging.of(landings.prefetch_related("parts__worktree__repository", "parts__pull_request"), request, response)


@router.get("/landings/{landing_id}", response=LandingDetailOut)
def get_landing(request: HttpRequest, landing_id: int) -> Landing:
    return find_landing(landing_id)


@router.post("/landings/{landing_id}/stop", response=LandingDetailOut)
def stop_landing(request: HttpRequest, landing_id: int) -> Landing:
    stop_job(find(Landing, landing_id))
    return find_landing(landing_id)


@router.post("/landings/{landing_id}/fix", response={201: RunOut})
def fix_landing(request: HttpRequest, landing_id: int) -> Status[Run]:
    """Sends the conflict or the failure to the agent."""
    return Status(201, ask_to_fix(find(Landing, landing_id)))


@router.post("/landings/{landing_id}/revert", response={201: LandingDetailOut})
def revert_landing(request: HttpRequest, landing_id: int, body: RevertIn | None = None) -> Status[Landing]:
    return Status(201, services.revert(find(Landing, landing_id), body.message if body else ""))
