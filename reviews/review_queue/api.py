from datetime import datetime

from django.http import HttpRequest, HttpResponse
from django.utils import timezone
from ninja import Field, Query, Router, Schema, Status

from agents.runs.models import Run
from agents.runs.schemas import RunOut
from agents.workflows.api import EnrollmentDetailOut, detail_of
from reviews.review_queue import handover, lookups, rows, scan
from reviews.review_queue.filters import narrowed
from reviews.store import findings, index
from reviews.store.reports import read_report
from tasks.lib.errors import find
from tasks.lib.web.api import Body, Paging
from tasks.models import Task

router = Router(tags=["review queue"])


class Asking(Schema):
    refresh: bool = Field(False, description="Ask GitHub again, however fresh its last answer is.")
    wait: float = Field(2, ge=0, le=60, description="Seconds to wait for GitHub, with `refresh` or for a new row.")


class Listing(Asking, Paging):
    pass


class QueueFilters(Listing):
    state: str = Field("all", description="open, draft, merged, closed or all.")
    repository: list[str] = []
    author: list[str] = []
    q: str = ""


class ProblemOut(Schema):
    path: str
    cause: str


class ReviewStepOut(Schema):
    step: str
    commit: str
    verdict: str
    risk: str
    confidence: str
    stale: bool
    report: str
    modified_at: datetime
    problem: str


class MarkerOut(Schema):
    sha: str
    started_at: datetime


class RowOut(Schema):
    owner: str
    name: str
    repository: str
    number: int
    title: str
    url: str
    author: str
    state: str
    draft: bool
    head_sha: str = Field(description="GitHub's head, if it is known.")
    head_branch: str
    base_branch: str
    labels: list[str]
    review_decision: str
    created_at: datetime | None
    last_comment_at: datetime | None
    last_comment_by: str
    head_commit: str = Field(description="The newest reviewed commit.")
    reviewed_at: datetime | None
    steps: dict[str, ReviewStepOut]
    in_progress: dict[str, MarkerOut]
    stale_steps: list[str]
    reviewed_steps: int
    readiness: str
    reasons: list[str]
    status: str
    request_source: str
    item_id: int | None
    task_ids: list[int]
    github_pending: bool = Field(description="GitHub has not answered yet, so the store alone decides.")
    github_error: str
    problems: list[ProblemOut]


class QueueOut(Schema):
    root: str | None
    generated_at: datetime
    counts: dict[str, int]
    prs: list[RowOut]
    problems: list[ProblemOut]


class ReportOut(Schema):
    name: str
    content: str
    truncated: bool


class FindingOut(Schema):
    step: str
    title: str
    description: str
    severity: str
    status: str
    sha: str
    decision: str
    decided_at: str
    occurrence: int = Field(description="Which of the step's findings with this title it is, from 1.")


class DecisionIn(Body):
    step: str
    title: str
    decision: str
    occurrence: int | None = Field(None, description="Without it, all the step's findings with this title.")


class DecisionsIn(Body):
    repository: str
    decisions: list[DecisionIn] = Field(max_length=5000)


class ShareIn(Body):
    repository: str
    task_id: int | None = None
    harness_id: str | None = None


class StartIn(ShareIn):
    workflow: str = "review-pr"


class ScanOut(Schema):
    interval: str
    enabled: bool
    interval_seconds: float | None
    default: str
    stored: int
    last_run_at: datetime | None
    next_run_at: datetime | None
    found: int
    kept: int
    error: str | None
    origin: str | None


def _row_out(row: rows.Row) -> dict[str, object]:
    own = ("owner", "repository", "number", "url", "in_progress", "readiness", "reasons", "status", "request_source")
    return {
        **row.facts,
        **{name: getattr(row, name) for name in (*own, "task_ids", "github_error")},
        **{
            name: getattr(row.stored, name)
            for name in ("head_commit", "reviewed_at", "steps", "stale_steps", "problems")
        },
        "name": row.repository.rpartition("/")[2],
        "reviewed_steps": len(row.stored.steps),
        "item_id": row.item and row.item["pk"],
        "github_pending": row.is_awaited,
    }


def _waited(shown: list[rows.Row], every: list[rows.Row], asking: Asking) -> bool:
    """Ask GitHub about stale rows, and return whether that was waited for. Only the request that asks waits."""
    asked = rows.ask_github(rows.shown_first(shown, every), asking.refresh)
    if awaited := [row.key for row in shown if row.key in asked and (asking.refresh or row.is_awaited)]:
        lookups.wait_for(awaited, asking.wait)
    return bool(awaited)


def _queue(
    request: HttpRequest, response: HttpResponse, asking: Listing, task_id: int | None = None
) -> dict[str, object]:
    store = index.current(asking.refresh)
    shown = asking.of(every := narrowed(rows.queue(store, task_id), request.GET), request, response)
    if _waited(shown, every, asking):
        del response["Link"]
        shown = asking.of(every := narrowed(rows.queue(store, task_id), request.GET), request, response)
    rows.add_last_comments(shown)
    listed = {"counts": rows.counts_of(every), "prs": list(map(_row_out, shown)), "problems": store.problems}
    return {"root": store.root, "generated_at": timezone.now(), **listed}


@router.get("/reviews", response=QueueOut)
def list_queue(request: HttpRequest, response: HttpResponse, filters: Query[QueueFilters]) -> dict[str, object]:
    """Lists the review queue by repository, newest first. `counts` is of all that match, and `prs` is paged."""
    return _queue(request, response, filters)


@router.get("/reviews/task/{task_id}", response=QueueOut)
def list_task_queue(
    request: HttpRequest, response: HttpResponse, task_id: int, asking: Query[Listing]
) -> dict[str, object]:
    """Lists the task's pull requests, also those with no report."""
    return _queue(request, response, asking, find(Task, task_id).pk)


@router.get("/reviews/pull/{number}", response=RowOut)
def get_row(request: HttpRequest, number: int, repository: str, asking: Query[Asking]) -> dict[str, object]:
    if _waited([row := rows.find_row(repository, number)], [], asking):
        row = rows.find_row(repository, number)
    rows.add_last_comments([row])
    return _row_out(row)


@router.get("/reviews/report/{number}/{path:name}", response=ReportOut)
def get_report(request: HttpRequest, number: int, name: str, repository: str) -> dict[str, object]:
    """Gives a report's text, cut at 1,000,000 bytes."""
    return read_report(repository, number, name)


@router.get("/reviews/findings/{number}", response=list[FindingOut])
def list_findings(request: HttpRequest, number: int, repository: str) -> list[findings.Finding]:
    return findings.read_findings(repository, number)


@router.post("/reviews/findings/{number}/decisions", response=list[FindingOut])
def decide_findings(request: HttpRequest, number: int, body: DecisionsIn) -> list[findings.Finding]:
    """Marks findings as `include` or `skip`. All are written to the state files, or none."""
    return findings.decide(body.repository, number, body.given()["decisions"])


@router.post("/reviews/findings/{number}/share", response={201: RunOut})
def share_findings(request: HttpRequest, number: int, body: ShareIn) -> Status[Run]:
    """Asks an agent to post the included ones. A pull request with no task is imported."""
    return Status(201, handover.share(number=number, **body.given()))


@router.post("/reviews/start/{number}", response={201: EnrollmentDetailOut})
def start_review(request: HttpRequest, number: int, body: StartIn) -> Status[dict[str, object]]:
    """Starts `review-pr` or `triage-feedback` on the pull request's task, which is imported if there is none."""
    return Status(201, detail_of(handover.start(number=number, **body.model_dump())))


@router.get("/reviews/scan", response=ScanOut)
def get_scan(request: HttpRequest) -> dict[str, object]:
    return scan.describe_scan()


@router.post("/reviews/scan", response=ScanOut)
def run_scan(request: HttpRequest) -> dict[str, object]:
    """Asks GitHub now what waits for your review. A failure is in `error`, and drops no row."""
    scan.scan()
    return scan.describe_scan()
