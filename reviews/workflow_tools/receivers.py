"""Adds this app's tools and workflows, and lets them follow a workflow's moves."""

import contextlib
from pathlib import Path

from django.dispatch import receiver

from agents.job_queue.services import stop_job
from agents.signals import landing_gate_opening, visit_abandoned, workflow_starting
from agents.workflows.catalog import BUILT_IN, SHIPPED
from agents.workflows.definition import TOOL
from agents.workflows.models import Visit
from reviews.landing.models import Landing
from reviews.verification.models import Verification
from reviews.workflow_tools.bases import require_landed_blockers
from reviews.workflow_tools.finishing import for_a_gate
from tasks.lib.errors import Refused
from tasks.models import Task

BUILT_IN.extend(["reviews.workflow_tools.tools", "reviews.workflow_tools.pull_requests"])
SHIPPED.append(Path(__file__).with_name("shipped"))


@receiver(workflow_starting)
def check_base(task: Task, **kwargs: object) -> None:
    require_landed_blockers(task)


@receiver(landing_gate_opening)
def show_what_is_published(task: Task, detail: dict[str, object], arguments: dict[str, str], **kwargs: object) -> None:
    with contextlib.suppress(Refused):  # The step after it will name what is wrong.
        detail |= for_a_gate(task, arguments.get("finish", ""))


@receiver(visit_abandoned)
def stop_jobs_of(visit: Visit, **kwargs: object) -> None:
    if visit.began_at and visit.step.kind == TOOL:
        own = {"task": visit.enrollment.task_id, "created_at__gte": visit.began_at}
        jobs = {"verify": Verification.objects.filter(worktree=visit.worktree_id), "land": Landing.objects.all()}
        for job in jobs[visit.step.text].active().filter(**own) if visit.step.text in jobs else []:
            stop_job(job)
