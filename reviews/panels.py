"""Builds this app's parts of the task page."""

from collections.abc import Mapping
from typing import Any

from django.db.models import Max, Prefetch
from django.http import HttpRequest

from agents.processes.models import Process
from reviews.comments.services import drafts_of
from reviews.landing.models import Landing, UnlandedWork
from reviews.landing.train.results import latest_trial
from reviews.next_actions import position_of
from reviews.pull_requests import panels as pull_request_panels
from reviews.review_queue.views import task_panel
from reviews.verification.models import Step
from tasks.models import Check, Repository, Task
from tasks.overview import Overview


def task_panels(request: HttpRequest, task: Task, tab: str, others: Mapping[str, Any]) -> dict[str, object]:
    """Return the page's context on reviews. `others` is what the lower apps have put there."""
    position = position_of(task, overview := Overview.of(request))
    panels: dict[str, object] = {"position": position}
    if others["view"] == "pr":
        panels |= task_panel(task, others["viewed_items"])
    if tab == "details":
        panels["changes"] = (
            task.changes.select_related("pull_request")
            .defer("pull_request__content", "pull_request__messages", "pull_request__sync")
            .prefetch_related("interventions")[:20]
        )
    if others["item_count"]:
        panels |= pull_request_panels.task_panels(task)
    finish = Repository.finish_of(each.repository for each in others["active_worktrees"])
    panels["finish"] = "update" if panels.get("has_pull_request") else finish
    if not others["worktrees"]:
        return panels
    light: Any = Prefetch("steps__process", Process.objects.defer("log"))
    landing = task.landings.prefetch_related("parts", light).first()
    verification = task.verifications.select_related("gate").prefetch_related(light).first()
    if (enrollment := others.get("enrollment")) and not enrollment.ended_at:  # It deals with their failures.
        landing = None if landing and landing.status == Landing.Status.FAILED else landing
        verification = verification if verification and verification.is_active else None
    commands = list(task.checks.exclude(command="").values_list("met_at", flat=True))
    panels |= {
        "landing": landing if landing and _still_matters(landing, task, overview) else None,
        "push_notice": landing.notice if landing and _was_pushed(landing) and not task.resolution else "",
        "verification": verification,
        "are_checks_failing": overview.is_held_up_by(task, "failed_verification"),
        "has_commands": bool(commands),
        "needs_verifying": None in commands,
    }
    if tab == "checks":
        panels["trial"] = None if task.resolution or landing else latest_trial(task)
        add_last_steps(others["checks"])
    elif tab == "diff":
        panels |= {
            "scope": request.GET.get("scope") or _first_scope(task, landing),
            "turns": task.runs.chats().filter(changed_count__gt=0, before__worktree__isnull=False)[:20],
            "landed": task.landings.filter(parts__is_landed=True).distinct()[:10],
            "draft_count": drafts_of(task).count(),
        }
    return panels


def _first_scope(task: Task, landing: Landing | None) -> str:
    """Choose the diff that opens first. A closed task shows what it landed, unless it has more work."""
    if not (landing and task.resolution and (_has_landed(landing) or _was_pushed(landing))):
        return "base"
    return "base" if UnlandedWork.objects.stranded().filter(worktree__task=task) else f"landing:{landing.pk}"


def _has_landed(landing: Landing) -> bool:
    return landing.kind == Landing.Kind.LAND and any(part.is_landed for part in landing.parts.all())


def _was_pushed(landing: Landing) -> bool:
    return any(part.pull_request_id and part.result for part in landing.parts.all())


def _still_matters(landing: Landing, task: Task, overview: Overview) -> bool:
    if landing.status == Landing.Status.FAILED:
        return overview.is_held_up_by(task, "failed_landing")
    return landing.is_active or (_has_landed(landing) and bool(task.resolution))


def add_last_steps(checks: list[Check]) -> None:
    """Give each command check its latest run in the worktree, or the run that it landed with."""
    ran = Step.objects.without_guesses().filter(criterion__in=[each.pk for each in checks if each.command])
    counting = ran.filter(landing=None) | ran.filter(landing__status=Landing.Status.SUCCEEDED)
    latest = (
        counting.filter(process__worktree__is_side=False)
        .order_by()
        .values("criterion")
        .annotate(last=Max("pk"))
        .values("last")
    )
    steps = {each.criterion_id: each for each in Step.objects.filter(pk__in=latest).select_related("process")}
    for check in checks:
        step = steps.get(check.pk)
        check.step = step if step and step.process.command == check.command and not check.is_skipped else None  # type: ignore[attr-defined]
