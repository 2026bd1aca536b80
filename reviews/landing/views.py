from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.views.decorators.http import require_POST

from agents.job_queue.services import stop_job
from agents.worktrees.bases import Base
from items.forges.registry import forge_of_remote
from reviews.changes.reverts import notice_reverts
from reviews.comments.follow_ups import ask_to_fix
from reviews.comments.services import drafts_of
from reviews.diffs.models import DiffView
from reviews.diffs.work import Work, require_worktrees
from reviews.landing import radar, services, standing, summaries, unlanded
from reviews.landing.forms import LandingForm
from reviews.landing.models import Landing, UnlandedWork
from reviews.landing.sync import sync_task
from reviews.next_actions import position_of
from reviews.options import METHODS
from reviews.verification.defaults import save_rules
from reviews.verification.integrity.services import review_of
from reviews.verification.models import Procedure, Verification
from tasks.lib.errors import Refused, find
from tasks.lib.web.responses import cleaned, dialog, done
from tasks.models import Repository, Task
from tasks.overview import Overview
from tasks.services.repositories import present_remote
from tasks.services.tasks import require_checks_met
from tasks.stages import BUSY

KINDS: dict[str, type[Procedure]] = {"verification": Verification, "landing": Landing}


def conflicts(request: HttpRequest, task_id: int) -> HttpResponse:
    """Render how a task stands against its base. The page loads this later, so that git does not hold it up."""
    notice_reverts(task := find(Task, task_id))
    unlanded.look_at_task(task.pk)
    summaries.refresh_task(task.pk)
    stranded = UnlandedWork.objects.stranded().filter(worktree__task=task).select_related("worktree")
    context = {"task": task, "conflicts": radar.conflicts(task), "unlanded": stranded[:5]}
    context["standings"] = [] if task.resolution else standing.of_task(task)
    position = position_of(task, Overview())
    # The header has the next action.
    context["offers_update"] = position.stage not in BUSY and not position.leads_with("sync_task")
    return render(request, "reviews/landing/_conflicts.html", context)


def land(request: HttpRequest, task_id: int) -> HttpResponse:
    task = find(Task, task_id)
    if request.method == "POST":
        landing = services.land(task, **cleaned(LandingForm(request.POST)))
        remember_finish(request, task, Repository.Finish.PUSH if landing.pushes else Repository.Finish.LAND)
        return done(request)
    works = [Work.of(each) for each in require_worktrees(task)]
    remotes = [present_remote(each.worktree.repository) for each in works]
    last = task.landings.exclude(kind=Landing.Kind.REVERT).first()
    bases = [Base.of(each.worktree) for each in works]
    context = {
        **approval_context(task, works),
        "message": last.message if last and last.status != Landing.Status.SUCCEEDED else task.title,
        "bases": bases,
        "obstacle": _obstacle(task),
        "method": METHODS[services.method_for(works[0].worktree)],
        "methods": METHODS,
        "command_count": task.checks.exclude(command="").count(),
        "can_push": all(each.remote and each.remote == each.source for each in bases),
        "pushes": services.pushes_by_default(works),
        "is_on_forge": all(map(forge_of_remote, remotes)),
    }
    return dialog(request, "reviews/landing/land.html", context)


def _obstacle(task: Task) -> str:
    """Return why a landing would be refused for its checks or its blockers, or "" if it would not be."""
    queued = Landing.objects.in_line().values_list("task", flat=True)
    try:
        require_checks_met(task, task.checks.filter(command=""), list(queued))
    except Refused as cause:
        return str(cause)
    return ""


def approval_context(task: Task, works: list[Work]) -> dict[str, object]:
    """Return what a person should know before the work leaves its worktree, by landing or by pull request."""
    seen = set(DiffView.objects.filter(worktree__task=task).values_list("tree", flat=True))
    return {
        "task": task,
        "fingerprint": services.fingerprint(works),
        "review": review_of(task, works),
        "is_unseen": any(each.tree not in seen for each in works),
        "draft_count": drafts_of(task).count(),
        "undecided": [each.worktree.repository for each in works if not each.worktree.repository.finish],
    }


def remember_finish(request: HttpRequest, task: Task, finish: str) -> None:
    for worktree in require_worktrees(task) if "remember" in request.POST else []:
        if not worktree.repository.finish:
            save_rules(worktree.repository, finish=finish)


@require_POST
def sync(request: HttpRequest, task_id: int) -> HttpResponse:
    updates = sync_task(find(Task, task_id))
    saved = [each.checkpoint.pk for each in updates if each.checkpoint]
    undo = reverse("checkpoint_restore", args=saved) if len(saved) == 1 else ""
    return done(request, " ".join(each.message for each in updates), undo=undo)


@require_POST
def stop(request: HttpRequest, kind: str, pk: int) -> HttpResponse:
    stop_job(find(KINDS[kind], pk))
    return done(request)


@require_POST
def fix(request: HttpRequest, kind: str, pk: int) -> HttpResponse:
    ask_to_fix(job := find(KINDS[kind], pk))
    return done(request, go_to=job.get_absolute_url())


@require_POST
def revert(request: HttpRequest, pk: int) -> HttpResponse:
    services.revert(find(Landing, pk))
    return done(request)
