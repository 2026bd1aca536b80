from datetime import datetime
from typing import Literal

from django.http import HttpRequest, HttpResponse
from django.utils import timezone
from ninja import Field, Query, Router, Schema, Status

from agents.runs.models import Run
from agents.runs.schemas import RunOut
from reviews.review_queue import cards, handover, rows
from reviews.review_queue.api import ProblemOut
from reviews.store import index
from tasks.lib.web.api import Body, Paging

router = Router(tags=["pull request feedback"])


class Filters(Paging):
    state: str = Field("all", description="Of the pull request: active, closed or all.")
    pr: list[str] = Field([], description="owner/name#number")
    repository: list[str] = []
    author: list[str] = []
    recommendation: list[str] = []
    status: list[str] = []
    kind: list[str] = []


class FeedbackOut(Schema):
    feedback_id: str
    kind: str
    repo: str
    pr: str
    author: str
    created_at: str | None
    head_commit: str
    analyzed_at: str | None
    session_link: str
    recommendation: str
    confidence: str
    decision: str | None
    decided_at: str | None
    executed_at: str | None
    title: str
    path: str
    sections: dict[str, str]
    status: str
    run_state: str
    state: str
    pr_url: str


class FeedbackListOut(Schema):
    root: str | None
    generated_at: datetime
    counts: dict[str, int]
    items: list[FeedbackOut]
    problems: list[ProblemOut]


class FeedbackDecisionIn(Body):
    decision: Literal["implement", "decline", "defer"] | None


class CarryOutIn(Body):
    repository: str
    number: int


@router.get("/feedback", response=FeedbackListOut)
def list_feedback(request: HttpRequest, response: HttpResponse, filters: Query[Filters]) -> dict[str, object]:
    """Lists the feedback, undecided first. `counts` is of all that match, and `items` is paged."""
    store = index.current()
    shown = filters.of(found := cards.narrowed(cards.cards(store), request.GET), request, response)
    rows.ask_github(card.row for card in shown)
    listed = {"counts": cards.counts_of(found), "items": shown, "problems": cards.problems_in(store)}
    return {"root": store.root, "generated_at": timezone.now(), **listed}


@router.post("/feedback/carry-out", response={201: RunOut})
def carry_out_feedback(request: HttpRequest, body: CarryOutIn) -> Status[Run]:
    """Gives the agent what is to be implemented or declined, in the worktree of the pull request's branch."""
    return Status(201, handover.carry_out(**body.given()))


@router.get("/feedback/{feedback_id}", response=FeedbackOut)
def get_feedback(request: HttpRequest, feedback_id: str, pr: str = "") -> cards.Card:
    """Gives one piece of feedback. `pr` tells two with one id apart."""
    return cards.find_card(feedback_id, pr)


@router.post("/feedback/{feedback_id}/decision", response=FeedbackOut)
def decide_feedback(request: HttpRequest, feedback_id: str, body: FeedbackDecisionIn, pr: str = "") -> cards.Card:
    """Writes a decision to the feedback file's frontmatter. Null resets it."""
    return cards.decide(feedback_id, body.decision, pr)
