from io import BytesIO

from django.http import FileResponse, HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_POST

from agents.context.prompts import WorkflowInstead, fill_inserted, final_prompt
from agents.job_queue.services import stop_job
from agents.runs import conversation, services
from agents.runs.forms import PositionForm, RunForm
from agents.runs.models import Attachment, Run
from agents.workflows.services import enroll
from tasks.lib.errors import find
from tasks.lib.web.responses import cleaned, done, is_refresh
from tasks.models import Task


def detail(request: HttpRequest, run_id: int) -> HttpResponse:
    run = find(Run.objects.with_session(), run_id)
    window = None if is_refresh(request) else conversation.window("run", run.pk)
    return render(request, "agents/runs/run.html", {"run": run, "conversation": window})


def earlier(request: HttpRequest, scope: str, pk: int) -> HttpResponse:
    position = cleaned(PositionForm(request.GET))
    window = conversation.window(scope, pk, before=(position["run"], position["seq"]))
    return render(request, "agents/runs/_entries.html", {"conversation": window})


@require_POST
def start(request: HttpRequest, task_id: int) -> HttpResponse:
    task, fields = find(Task, task_id), cleaned(RunForm(request.POST, request.FILES))
    saved, harness_id = request.POST.get("saved_prompt", ""), fields["harness_id"]
    typed = fill_inserted(task, request, fields.pop("prompt"))
    try:
        services.start_run(task, final_prompt(task, request, typed, saved, harness_id=harness_id), **fields)
    except WorkflowInstead as instead:
        enroll(task, instead.workflow, harness_id)
    return done(request)


@require_POST
def cancel(request: HttpRequest, run_id: int) -> HttpResponse:
    stop_job(find(Run, run_id))
    return done(request)


@require_POST
def retry(request: HttpRequest, run_id: int) -> HttpResponse:
    run = services.retry_run(find(Run, run_id))
    return done(request, go_to="" if "stay" in request.POST else run.session.get_absolute_url())


@require_POST
def steer(request: HttpRequest, run_id: int) -> HttpResponse:
    services.steer_with(find(Run, run_id))
    return done(request)


def attachment(request: HttpRequest, attachment_id: int) -> FileResponse:
    """Serve an attached file. Anything but a plain image is a download, so that it cannot run as a page of ours."""
    file = find(Attachment, attachment_id)
    content_type = file.image_type or "application/octet-stream"
    return FileResponse(
        BytesIO(file.content), as_attachment=not file.image_type, filename=file.name, content_type=content_type
    )
