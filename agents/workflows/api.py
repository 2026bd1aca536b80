"""Workflow definitions, and a task's way through one."""

from dataclasses import asdict
from datetime import datetime

from django.db.models import Prefetch
from django.http import HttpRequest, HttpResponse
from django.utils.translation import gettext as _
from ninja import Query, Router, Schema, Status

from agents.workflows import library, services
from agents.workflows.catalog import Entry, every_workflow
from agents.workflows.extensions.discovery import scan
from agents.workflows.models import Enrollment, Visit
from agents.workflows.moves import cost_of
from agents.workflows.rehearsal import rehearse
from tasks.lib import provenance
from tasks.lib.errors import Forbidden, find
from tasks.lib.json_types import JsonObject
from tasks.lib.web.api import Body, Paging, agents_too
from tasks.models import Gate, Task
from tasks.parsing.yaml_fields import Unusable

router = Router(tags=["workflows"])


class WorkflowOut(Schema):
    name: str
    description: str
    # `shipped`, `extension` or `yours`.
    origin: str
    extension: str | None
    repository_id: int | None
    problems: list[str]
    start: str
    steps: list[JsonObject]
    source: str


class WorkflowIn(Body):
    # Its YAML.
    source: str
    # With one, only that repository's tasks have it.
    repository_id: int | None = None


class ValidityOut(Schema):
    valid: bool
    name: str | None
    # Each has its `line` and its `cause`.
    problems: list[JsonObject]


class EnrollIn(Body):
    name: str
    # For the agent steps that name none.
    harness_id: str | None = None
    permissions: str = ""


class ResumeIn(Body):
    to: str = ""
    reset_visits: bool = False
    # Added as a comment, which the next agent reads.
    note: str = ""


class TransitIn(Body):
    outcome: str
    note: str = ""


class VisitOut(Schema):
    id: int
    step: str
    status: str
    outcome: str
    output: str
    reason: str
    parent_id: int | None
    branch: str
    worktree_id: int | None
    process_id: int | None
    gate_id: int | None
    run_ids: list[int]
    created_at: datetime
    began_at: datetime | None
    ended_at: datetime | None

    @staticmethod
    def resolve_step(visit: Visit) -> str:
        return visit.name

    @staticmethod
    def resolve_run_ids(visit: Visit) -> list[int]:
        return sorted(run.pk for run in visit.runs.all())


class EnrollmentOut(Schema):
    id: int
    task_id: int
    name: str
    status: str
    reason: str
    # The steps that it is at.
    at: list[str]
    visit_counts: dict[str, int]
    landed: str
    autopilot_id: int | None
    created_at: datetime
    ended_at: datetime | None


class EnrollmentDetailOut(EnrollmentOut):
    gate_ids: list[int]
    cost: float
    definition: JsonObject
    visits: list[VisitOut]


def workflow_out(entry: Entry) -> dict[str, object]:
    found = entry.definition
    return {
        **{name: getattr(entry, name) for name in ("name", "origin", "repository_id", "problems", "source")},
        "extension": entry.extension.name if entry.extension else None,
        "description": found.description if found else "",
        "start": found.start if found else "",
        "steps": [asdict(step) for step in found.steps.values()] if found else [],
    }


def enrollment_out(enrollment: Enrollment, live: list[Visit]) -> dict[str, object]:
    own = {
        name: getattr(enrollment, name)
        for name in ("id", "task_id", "name", "landed", "autopilot_id", "created_at", "ended_at")
    }
    at = [visit.name for visit in live]
    return own | {"status": enrollment.state, "reason": enrollment.why, "at": at, "visit_counts": enrollment.counts}


def detail_of(task: Task) -> dict[str, object]:
    enrollment = services.latest_enrollment(task)
    visits = enrollment.latest_visits()
    return enrollment_out(enrollment, [each for each in visits if not each.ended_at]) | {
        "gate_ids": list(Gate.objects.open().filter(task=task).values_list("pk", flat=True)),
        "cost": cost_of(enrollment),
        "definition": asdict(enrollment.definition),
        "visits": visits,
    }


@router.get("/workflows", response=list[WorkflowOut], auth=agents_too)
def list_workflows(request: HttpRequest, repository_id: int | None = None) -> list[dict[str, object]]:
    """All workflows, or those that a task of one repository has."""
    catalog = library.catalog_of(repository_id)
    return [workflow_out(each) for each in (catalog.workflows.values() if repository_id else every_workflow())]


@router.post("/workflows", response={201: WorkflowOut})
def add_workflow(request: HttpRequest, body: WorkflowIn) -> Status[dict[str, object]]:
    """Stores a workflow, in place of the one of its name."""
    stored = library.save_workflow(body.source, body.repository_id)
    return Status(201, workflow_out(library.catalog_of(body.repository_id).entry(stored.name)))


@router.post("/workflow-validations", response=ValidityOut, auth=agents_too)
def validate_workflow(request: HttpRequest, body: WorkflowIn) -> dict[str, object]:
    """Checks a workflow's YAML. Nothing is stored."""
    try:
        return {"valid": True, "name": library.catalog_of(body.repository_id).parse(body.source).name, "problems": []}
    except Unusable as error:
        return {"valid": False, "name": None, "problems": [asdict(each) for each in error.problems]}


@router.get("/workflows/{name}", response=WorkflowOut, auth=agents_too)
def get_workflow(request: HttpRequest, name: str, repository_id: int | None = None) -> dict[str, object]:
    return workflow_out(library.catalog_of(repository_id).entry(name))


@router.delete("/workflows/{name}", response={204: None})
def remove_workflow(request: HttpRequest, name: str, repository_id: int | None = None) -> Status[None]:
    library.remove_workflow(name, repository_id)
    return Status(204, None)


@router.get("/enrollments", response=list[EnrollmentOut])
def list_enrollments(
    request: HttpRequest, response: HttpResponse, paging: Query[Paging], active: bool = False
) -> list[dict[str, object]]:
    """The enrollments of tasks in workflows, newest first."""
    rows = Enrollment.objects.with_spent_budget().filter(task__deleted_at=None).defer("frozen")
    rows = rows.prefetch_related(Prefetch("visits", Visit.objects.live().defer("output"), to_attr="live"))
    return [enrollment_out(each, each.live) for each in paging.of(rows.active() if active else rows, request, response)]  # type: ignore[attr-defined]


@router.post("/tasks/{task_id}/workflow", response={201: EnrollmentDetailOut})
def enroll(request: HttpRequest, task_id: int, body: EnrollIn) -> Status[dict[str, object]]:
    scan()
    services.enroll(task := find(Task, task_id), **body.given())
    return Status(201, detail_of(task))


@router.post("/tasks/{task_id}/workflow/dry-run")
def rehearse_workflow(request: HttpRequest, task_id: int, body: EnrollIn) -> dict[str, object]:
    """The usual path through it, and each step's prompt or command. Nothing is started."""
    scan()
    return rehearse(find(Task, task_id), **body.given())


@router.get("/tasks/{task_id}/workflow", response=EnrollmentDetailOut, auth=agents_too)
def get_enrollment(request: HttpRequest, task_id: int) -> dict[str, object]:
    """The task's latest enrollment. It quotes transcripts, so an agent reads only its own task's."""
    task, who = find(Task, task_id), provenance.current()
    if who.is_agent and who.task_id != task.pk:
        raise Forbidden(_("An agent can read the workflow of its own task only."))
    return detail_of(task)


@router.post("/tasks/{task_id}/workflow/transit", response=VisitOut, auth=agents_too)
def transit(request: HttpRequest, task_id: int, body: TransitIn) -> Visit:
    """Names an agent step's outcome. An agent can do that only for the step that its own run works on."""
    return services.transit(find(Task, task_id), **body.given())


@router.post("/tasks/{task_id}/workflow/resume", response=EnrollmentDetailOut)
def resume(request: HttpRequest, task_id: int, body: ResumeIn | None = None) -> dict[str, object]:
    services.resume(task := find(Task, task_id), **(body.given() if body else {}))
    return detail_of(task)


@router.post("/tasks/{task_id}/workflow/reset", response=EnrollmentDetailOut)
def reset_visits(request: HttpRequest, task_id: int) -> dict[str, object]:
    services.reset_counts(task := find(Task, task_id))
    return detail_of(task)


@router.post("/tasks/{task_id}/workflow/stop", response=EnrollmentDetailOut)
def stop(request: HttpRequest, task_id: int) -> dict[str, object]:
    services.stop_workflow(task := find(Task, task_id))
    return detail_of(task)
