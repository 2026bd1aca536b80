from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from ninja import Field, Query, Router, Schema, Status

from agents.job_queue.services import stop_job
from agents.runs.models import Run
from agents.runs.schemas import RunOut
from reviews.comments.follow_ups import ask_to_fix
from reviews.diffs.work import Work, worktrees_of
from reviews.verification.defaults import save_rules
from reviews.verification.integrity.services import Review, Shown, review_of
from reviews.verification.models import DefaultCheck, Rules, Verification
from reviews.verification.schemas import VerificationDetailOut, VerificationOut
from reviews.verification.services import verify
from tasks.lib import provenance
from tasks.lib.errors import find
from tasks.lib.web.api import Body, Paging, agents_too
from tasks.models import Repository, Task

router = Router(tags=["verification and landing"])


class RulesOut(Schema):
    repository_id: int
    commands: list[str]
    # The same, each with its paths and retries.
    checks: list[DefaultCheck] = Field(alias="default_checks")
    method: str
    finish: str = Field(alias="repository.finish")
    # As it was set, and as it is here, where 0 suits the cores.
    width: int
    train_width: int
    ci_fixes: int
    auto_merge: bool


class RulesIn(Body):
    commands: list[str] | None = None
    # In place of `commands`, with each one's paths and retries.
    checks: list[DefaultCheck] | None = None
    # squash, merge or rebase. Blank follows the setting.
    method: str | None = None
    # land, push or pull_request: what the task's main button and a workflow's `land` do. Blank lands.
    finish: str | None = None
    # How many landings are checked at the same time: 1 for checks that cannot run side by side, 0 to suit the cores.
    width: int | None = None
    # How often the agent may mend a pull request's failed CI by itself.
    ci_fixes: int | None = None
    # Whether a pull request is merged once it is green and approved.
    auto_merge: bool | None = None


class TestChangesOut(Schema):
    # Blank when none waits for a person.
    fingerprint: str
    notice: str
    changes: list[Shown] = Field(alias="shown")


def readable() -> QuerySet[Verification]:
    """Return the verifications that the caller may read. An agent reads those of its own task only."""
    who, every = provenance.current(), Verification.objects.prefetch_related("steps__process")
    return every.filter(task=who.task_id or 0) if who.run_id or who.task_id else every


@router.get("/repositories/{repository_id}/rules", response=RulesOut)
def get_rules(request: HttpRequest, repository_id: int) -> Rules:
    return Rules.of(find(Repository, repository_id))


@router.patch("/repositories/{repository_id}/rules", response=RulesOut)
def update_rules(request: HttpRequest, repository_id: int, body: RulesIn) -> Rules:
    """Changes a repository's default checks, and how its work finishes."""
    commands = body.commands if body.checks is None else [each.command for each in body.checks]
    fields = body.model_dump(exclude={"commands", "checks"}, exclude_none=True)
    fields |= {} if commands is None else {"checks": "\n".join(commands)}
    return save_rules(find(Repository, repository_id), body.checks or (), **fields)


@router.post("/tasks/{task_id}/verify", response={201: VerificationDetailOut}, auth=agents_too)
def start_verification(request: HttpRequest, task_id: int) -> Status[Verification]:
    """Queues the task's check commands. An agent's request waits at a gate, unless its policy is auto."""
    return Status(201, verify(find(Task, task_id)))


@router.get("/tasks/{task_id}/verifications", response=list[VerificationOut], auth=agents_too)
def list_verifications(
    request: HttpRequest, response: HttpResponse, task_id: int, paging: Query[Paging]
) -> list[Verification]:
    return paging.of(readable().prefetch_related(None).filter(task=find(Task, task_id)), request, response)


@router.get("/verifications/{verification_id}", response=VerificationDetailOut, auth=agents_too)
def get_verification(request: HttpRequest, verification_id: int) -> Verification:
    return find(readable(), verification_id)


@router.post("/verifications/{verification_id}/stop", response=VerificationDetailOut)
def stop_verification(request: HttpRequest, verification_id: int) -> Verification:
    stop_job(find(Verification, verification_id))
    return find(readable(), verification_id)


@router.post("/verifications/{verification_id}/fix", response={201: RunOut})
def fix_verification(request: HttpRequest, verification_id: int) -> Status[Run]:
    """Sends the failure, with its output, to the agent."""
    return Status(201, ask_to_fix(find(Verification, verification_id)))


@router.get("/tasks/{task_id}/test-changes", response=TestChangesOut, auth=agents_too)
def get_test_changes(request: HttpRequest, task_id: int, worktree_id: int | None = None) -> Review:
    """Gives the task's changes to tests and checks that land only once a person has accepted them."""
    task = find(Task, task_id)
    return review_of(task, [Work.of(each) for each in worktrees_of(task, worktree_id)])
