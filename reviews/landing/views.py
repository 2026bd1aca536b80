from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_POST

from agents.job_queue.services import stop_job
from items.references import github_repository_of
from reviews.changes.reverts import notice_reverts
from reviews.comments.follow_ups import ask_to_fix, pull_requests_of
from reviews.comments.services import drafts_of
from reviews.diffs.models import DiffView
from reviews.diffs.work import Work, require_worktrees, target_branch
from reviews.landing import radar, services, unlanded
from reviews.landing.forms import LandingForm
from reviews.landing.models import Landing, UnlandedWork
from reviews.options import METHODS
from reviews.verification.integrity.services import review_of
from reviews.verification.models import Procedure, Verification
from tasks.lib.errors import find
from tasks.lib.web.responses import cleaned, dialog, done
from tasks.models import Task
from tasks.services.repositories import present_remote

KINDS: dict[str, type[Procedure]] = {"verification": Verification, "landing": Landing}


def conflicts(request: HttpRequest, task_id: int) -> HttpResponse:
    """Render a task's conflicts and unlanded work. The page loads this later, so that git does not hold it up."""
    notice_reverts(task := find(Task, task_id))
    unlanded.look_at_task(task.pk)
    stranded = UnlandedWork.objects.stranded().filter(worktree__task=task).select_related("worktree")
    context = {"task": task, "conflicts": radar.conflicts(task), "unlanded": stranded[:5]}
    return render(request, "reviews/landing/_conflicts.html", context)


def land(request: HttpRequest, task_id: int) -> HttpResponse:
    task = find(Task, task_id)
    if request.method == "POST":
        kind = Landing.Kind.PULL_REQUEST if "pull_request" in request.POST else Landing.Kind.LAND
        services.land(task, kind=kind, **cleaned(LandingForm(request.POST)))
        return done(request)
    works = [Work.of(each) for each in require_worktrees(task)]
    seen = set(DiffView.objects.filter(worktree__task=task).values_list("tree", flat=True))
    last = task.landings.exclude(kind=Landing.Kind.REVERT).first()
    context = {
        "task": task,
        "message": last.message if last and last.status != Landing.Status.SUCCEEDED else task.title,
        "fingerprint": services.fingerprint(works),
        "review": review_of(task, works),
        "targets": [(each.worktree.repository.name, target_branch(each.worktree)) for each in works],
        "method": METHODS[services.method_for(works[0].worktree)],
        "methods": METHODS,
        "command_count": task.checks.exclude(command="").count(),
        "is_unseen": any(each.tree not in seen for each in works),
        "draft_count": drafts_of(task).count(),
        "is_on_github": all(github_repository_of(present_remote(each.worktree.repository)) for each in works),
        "has_pull_request": any(
            each.metadata["branch"] == work.worktree.branch for each in pull_requests_of(task) for work in works
        ),
    }
    return dialog(request, "reviews/landing/land.html", context)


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
