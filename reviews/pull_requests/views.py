from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from agents.runs.models import Run
from reviews.landing.views import approval_context, remember_finish
from reviews.pull_requests import feedback, services
from reviews.pull_requests.forms import PullRequestForm
from reviews.pull_requests.models import TaskPullRequest
from tasks.lib.errors import Refused, find
from tasks.lib.web.responses import dialog, done
from tasks.models import Repository, Task


def propose(request: HttpRequest, task_id: int) -> HttpResponse:
    task = find(Task, task_id)
    if request.method == "POST":
        services.propose(task, **PullRequestForm(request.POST).given())
        remember_finish(request, task, Repository.Finish.PULL_REQUEST)
        return done(request, go_to=task.get_absolute_url())
    if "waiting" in request.GET and task.runs.active().filter(kind=Run.Kind.PULL_REQUEST).exists():
        return HttpResponse(status=204)
    preview = services.Preview(task)
    draft, context = preview.draft, {"task": task, "preview": preview, "draft": preview.draft}
    if preview.is_new and "own" not in request.GET and draft.is_due:
        return dialog(request, "reviews/pull_requests/drafting.html", context)
    context |= {"targets": preview.targets, **approval_context(task, preview.works)}
    return dialog(request, "reviews/pull_requests/propose.html", context)


@require_POST
def draft(request: HttpRequest, task_id: int) -> HttpResponse:
    """Have the agent draft the text, and go back to the preview. With no agent at hand, that has the task's own."""
    try:
        services.Preview(find(Task, task_id)).draft.ask()
    except Refused:
        if "unbidden" not in request.POST:
            raise
        return redirect(reverse("task_pull_request", args=[task_id], query={"own": "1"}))
    return redirect("task_pull_request", task_id)


def forward(request: HttpRequest, task_id: int) -> HttpResponse:
    task = find(Task, task_id)
    if request.method != "POST":
        remarks = [each for each in feedback.remarks_of(task, feedback.pull_requests_of(task)) if not each.is_sent]
        context = {"remarks": sorted(remarks, key=lambda each: not each.is_new)[: feedback.MOST_REMARKS]}
        return dialog(request, "reviews/pull_requests/forward.html", context)
    feedback.forward(task, request.POST.getlist("ids"))
    return done(request, go_to=task.get_absolute_url())


@require_POST
def fix_ci(request: HttpRequest, pk: int) -> HttpResponse:
    pull = find(TaskPullRequest.objects.live(), pk)
    feedback.fix_ci(pull.task, pull.item)
    return done(request, go_to=pull.task.get_absolute_url())


@require_POST
def merge(request: HttpRequest, pk: int) -> HttpResponse:
    services.merge(pull := find(TaskPullRequest.objects.live(), pk), request.POST.get("commit", ""))
    return done(request, _("Merged %(name)s.") % {"name": pull})
