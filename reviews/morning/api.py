"""API routes for the morning review, and for landing several tasks."""

from datetime import datetime

from django.http import HttpRequest
from ninja import Field, Router, Schema, Status

from reviews.morning import releases, services
from reviews.morning.cards import card_of
from reviews.morning.entries import Entry, entries, entry_of
from reviews.morning.progress import Progress, progress
from tasks.lib.errors import find
from tasks.lib.web.api import Body
from tasks.models import Task

router = Router(tags=["morning review"])


class BlockerOut(Schema):
    task_id: int = Field(alias="task.pk")
    title: str = Field(alias="task.title")
    is_approved: bool


class UntickedOut(Schema):
    id: int
    text: str


class WaitingOut(Schema):
    task_id: int = Field(alias="task.pk")
    title: str = Field(alias="task.title")
    since: datetime
    gate_id: int | None = Field(None, alias="visit.gate_id")
    # waiting, approved, or changed since its approval.
    state: str
    # Approving ticks these checks.
    unticked: list[UntickedOut]
    blockers: list[BlockerOut]


class FlagOut(Schema):
    kind: str
    text: str


class EvidenceOut(Schema):
    id: int
    text: str
    met: bool
    evidence: str


class ChangedTestOut(Schema):
    path: str
    reason: str
    patch: str


class CardOut(Schema):
    waiting: WaitingOut
    asked: str
    said: list[str]
    checks: list[EvidenceOut]
    flags: list[FlagOut]
    # Approving accepts these.
    test_changes: list[ChangedTestOut]
    # What approving does, or why it cannot succeed.
    effect: str
    obstacle: str
    fingerprint: str


class ProgressOut(Schema):
    task_id: int = Field(alias="task.pk")
    title: str = Field(alias="task.title")
    # landing, waiting (for its blockers), done or failed.
    state: str
    message: str
    landing_id: int | None
    blocker_ids: list[int]


class ApprovalIn(Body):
    # The `fingerprint` as last read. If the task has changed since, the answer is 412.
    expected: str = ""


class SendBackIn(Body):
    note: str = ""


class LandTogetherIn(Body):
    ids: list[int] = Field(min_length=1, max_length=500)
    method: str = ""
    push: bool | None = None


@router.get("/morning", response=list[WaitingOut])
def list_waiting(request: HttpRequest) -> list[Entry]:
    """Lists the work that waits to land, in the order in which it would."""
    return entries()


@router.post("/morning/land", response=list[ProgressOut])
def land_approved(request: HttpRequest) -> list[Progress]:
    """Sends all approved work on to land. Each that is refused is `failed`, and stops no other."""
    return progress(releases.land_approved())


@router.post("/morning/landings", response=list[ProgressOut])
def land_together(request: HttpRequest, body: LandTogetherIn) -> list[Progress]:
    """Queues the landings of these tasks, blockers first. Each that is refused is `failed`, and stops no other."""
    tasks = [find(Task, pk) for pk in dict.fromkeys(body.ids)]
    return progress(releases.land_together(tasks, body.method, body.push))


@router.get("/morning/landings", response=list[ProgressOut])
def list_progress(request: HttpRequest) -> list[Progress]:
    """Says how far the work has got that was sent on to land in the last 12 hours."""
    return progress()


@router.get("/tasks/{task_id}/morning", response=CardOut)
def get_card(request: HttpRequest, task_id: int) -> dict[str, object]:
    """Gives what a waiting task is judged by, but for its diff."""
    card = card_of(entry_of(find(Task, task_id)))
    changes = [each for each in card.submission.review.shown if not each.is_accepted] if card.submission else []
    return vars(card) | {"waiting": card.entry, "asked": card.entry.task.description, "test_changes": changes}


@router.post("/tasks/{task_id}/morning/approve", response=WaitingOut)
def approve_work(request: HttpRequest, task_id: int, body: ApprovalIn | None = None) -> Entry:
    """Stores an approval. Nothing lands until `POST /morning/land`."""
    return services.approve(find(Task, task_id), body.expected if body else "")


@router.post("/tasks/{task_id}/morning/take-back", response={204: None})
def take_back_approval(request: HttpRequest, task_id: int) -> Status[None]:
    services.take_back(find(Task, task_id))
    return Status(204, None)


@router.post("/tasks/{task_id}/morning/send-back", response={204: None})
def send_back_work(request: HttpRequest, task_id: int, body: SendBackIn | None = None) -> Status[None]:
    """Hands the work back to its agent, with the note and the draft comments on its lines."""
    services.send_back(find(Task, task_id), body.note if body else "")
    return Status(204, None)
