"""Verification, the conflict radar and landing."""

from typing import Any

from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from ninja import Field, Query, Router, Schema, Status

from agents.api.schemas import RunOut
from reviews import radar, steps
from reviews.api.schemas import LandingDetailOut, LandingOut, VerificationDetailOut, VerificationOut
from reviews.integrity.services import Review, Shown, review_of
from reviews.landing import services
from reviews.models import DefaultCheck, Landing, Rules, Verification
from reviews.review.feedback import ask_to_fix
from reviews.verifying.defaults import save_rules
from reviews.verifying.services import verify
from reviews.work import Work, worktrees_of
from tasks import provenance
from tasks.errors import find
from tasks.models import Repository, Task
from tasks.web.api import Body, Paging, agents_too

router = Router(tags=["verification and landing"])


class RulesOut(Schema):
    repository_id: int
    commands: list[str]
    # The same, each with its paths and retries.
    checks: list[DefaultCheck] = Field(alias="default_checks")
    method: str


class RulesIn(Body):
    commands: list[str] | None = None
    # In place of `commands`, with each one's paths and retries.
    checks: list[DefaultCheck] | None = None
    # squash, merge or rebase. Blank follows the setting.
    method: str | None = None


class PullRequestIn(Body):
    # The commit's. Its first line is a pull request's title.
    message: str = ""
    # Where a repository has several; else its newest is taken.
    worktree_id: int | None = None
    # The diff's `fingerprint` as last read. If the files have changed since, the answer is 412.
    expected: str = ""


class LandingIn(PullRequestIn):
    method: str = ""
    # The `fingerprint` of the task's test changes, to accept them. If they have changed since, the answer is 412.
    accept: str = ""


class TestChangesOut(Schema):
    # Blank when none waits for a person.
    fingerprint: str
    notice: str
    changes: list[Shown] = Field(alias="shown")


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


def readable() -> QuerySet[Verification]:
    """An agent reads the output of its own task's checks only."""
    who, every = provenance.current(), Verification.objects.prefetch_related("steps__process")
    return every.filter(task=who.task_id or 0) if who.run_id or who.task_id else every


def find_landing(landing_id: int) -> Landing:
    return find(Landing.objects.prefetch_related("legs__worktree__repository", "steps__process"), landing_id)


@router.get("/repositories/{repository_id}/rules", response=RulesOut)
def get_rules(request: HttpRequest, repository_id: int) -> Rules:
    return Rules.of(find(Repository, repository_id))


@router.patch("/repositories/{repository_id}/rules", response=RulesOut)
def update_rules(request: HttpRequest, repository_id: int, body: RulesIn) -> Rules:
    """Its default checks, and how its work lands."""
    commands = body.commands if body.checks is None else [each.command for each in body.checks]
    lines = None if commands is None else "\n".join(commands)
    return save_rules(find(Repository, repository_id), lines, body.method, body.checks or ())


@router.post("/tasks/{task_id}/verify", response={201: VerificationDetailOut}, auth=agents_too)
def start_verification(request: HttpRequest, task_id: int) -> Any:
    """Queues the task's check commands. An agent's request waits at a gate, unless its policy is auto."""
    return Status(201, verify(find(Task, task_id)))


@router.get("/tasks/{task_id}/verifications", response=list[VerificationOut], auth=agents_too)
def list_verifications(request: HttpRequest, response: HttpResponse, task_id: int, paging: Query[Paging]) -> Any:
    return paging.of(readable().prefetch_related(None).filter(task=find(Task, task_id)), request, response)


@router.get("/verifications/{verification_id}", response=VerificationDetailOut, auth=agents_too)
def get_verification(request: HttpRequest, verification_id: int) -> Verification:
    return find(readable(), verification_id)


@router.post("/verifications/{verification_id}/stop", response=VerificationDetailOut)
def stop_verification(request: HttpRequest, verification_id: int) -> Verification:
    steps.stop(find(Verification, verification_id))
    return find(readable(), verification_id)


@router.post("/verifications/{verification_id}/fix", response={201: RunOut})
def fix_verification(request: HttpRequest, verification_id: int) -> Any:
    """Sends the failure, with its output, to the agent."""
    return Status(201, ask_to_fix(find(Verification, verification_id)))


@router.get("/conflicts", response=list[ConflictOut], auth=agents_too)
def list_conflicts(request: HttpRequest, task_id: int | None = None) -> Any:
    """What would conflict with a base, or with another open task's worktree."""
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


@router.get("/tasks/{task_id}/test-changes", response=TestChangesOut, auth=agents_too)
def get_test_changes(request: HttpRequest, task_id: int, worktree_id: int | None = None) -> Review:
    """The changes to its tests and checks that land only once a person has accepted them."""
    task = find(Task, task_id)
    return review_of(task, [Work.of(each) for each in worktrees_of(task, worktree_id)])


@router.post("/tasks/{task_id}/land", response={201: LandingDetailOut})
def land(request: HttpRequest, task_id: int, body: LandingIn | None = None) -> Any:
    """Queues a landing of the work as it is now. If it passes, the branch advances and the task is done."""
    return Status(201, services.land(find(Task, task_id), **(body.given() if body else {})))


@router.post("/tasks/{task_id}/pull-request", response={201: LandingDetailOut})
def open_pull_request(request: HttpRequest, task_id: int, body: PullRequestIn | None = None) -> Any:
    """Queues a commit and a push, and opens the branch's pull request unless it has one."""
    fields = body.given() if body else {}
    return Status(201, services.land(find(Task, task_id), kind=Landing.Kind.PULL_REQUEST, **fields))


@router.post("/tasks/{task_id}/revert", response={201: LandingDetailOut})
def revert_task(request: HttpRequest, task_id: int, body: RevertIn | None = None) -> Any:
    """Queues the revert of its latest landing."""
    return Status(201, services.revert(services.last_landed(find(Task, task_id)), body.message if body else ""))


@router.get("/landings", response=list[LandingOut])
def list_landings(
    request: HttpRequest, response: HttpResponse, paging: Query[Paging], task_id: int | None = None
) -> Any:
    """With reverts and pull requests, newest first."""
    landings = find(Task, task_id).landings if task_id else Landing.objects
    return paging.of(landings.prefetch_related("legs__worktree__repository"), request, response)


@router.get("/landings/{landing_id}", response=LandingDetailOut)
def get_landing(request: HttpRequest, landing_id: int) -> Landing:
    return find_landing(landing_id)


@router.post("/landings/{landing_id}/stop", response=LandingDetailOut)
def stop_landing(request: HttpRequest, landing_id: int) -> Landing:
    steps.stop(find(Landing, landing_id))
    return find_landing(landing_id)


@router.post("/landings/{landing_id}/fix", response={201: RunOut})
def fix_landing(request: HttpRequest, landing_id: int) -> Any:
    """Sends the conflict or the failure to the agent."""
    return Status(201, ask_to_fix(find(Landing, landing_id)))


@router.post("/landings/{landing_id}/revert", response={201: LandingDetailOut})
def revert_landing(request: HttpRequest, landing_id: int, body: RevertIn | None = None) -> Any:
    return Status(201, services.revert(find(Landing, landing_id), body.message if body else ""))
