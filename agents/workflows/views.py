from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from agents.panels import harness_choices
from agents.workflows import library, services
from agents.workflows.catalog import every_workflow
from agents.workflows.extensions.discovery import scan
from agents.workflows.forms import EnrollForm, ResumeForm, WorkflowForm
from agents.workflows.layout import draw
from agents.workflows.models import Workflow
from agents.workflows.rehearsal import rehearse
from tasks.lib.errors import find
from tasks.lib.web.pagination import number_in
from tasks.lib.web.responses import changes_nothing, cleaned, dialog, done
from tasks.models import Repository, Task
from tasks.parsing.yaml_fields import Unusable

STARTER = """\
name: my-workflow
description: Implement and verify a task, then land it with no gate.
start: dev
steps:
  dev:
    agent: Implement the task.
    max_visits: 3
    next: verify
  verify:
    tool: verify
    next: {passed: land, failed: dev}
  land:
    tool: land
    next: {passed: cleanup, failed: dev}
  cleanup:
    tool: cleanup
    next: done
"""


def index(request: HttpRequest) -> HttpResponse:
    scan()
    names = dict(Repository.objects.values_list("pk", "name"))
    return render(
        request,
        "agents/workflows/workflows.html",
        {"workflows": [(each, names.get(each.repository_id or 0)) for each in every_workflow()]},
    )


def edit(request: HttpRequest, name: str = "") -> HttpResponse:
    if request.method == "POST":
        saved = library.save_workflow(**cleaned(WorkflowForm(request.POST)))
        query = {"repository": saved.repository_id} if saved.repository_id else None
        return done(request, _("Saved."), go_to=reverse("workflow", args=[saved.name], query=query))
    catalog = library.catalog_of(number_in(request, "repository") or None)
    entry = catalog.entry(name) if name else None
    source = entry.source if entry else STARTER
    context = {
        "entry": entry,
        "source": source,
        "tools": catalog.tools.values(),
        "repositories": Repository.objects.all(),
    }
    return render(request, "agents/workflows/workflow.html", context | {"numbers": range(1, source.count("\n") + 500)})


@require_POST
@changes_nothing
def preview(request: HttpRequest) -> HttpResponse:
    typed = cleaned(WorkflowForm(request.POST))
    try:
        context: dict[str, object] = {
            "drawing": draw(library.catalog_of(typed["repository_id"]).parse(typed["source"]))
        }
    except Unusable as error:
        context = {"problems": error.problems}
    return render(request, "agents/workflows/_workflow_preview.html", context)


@require_POST
def remove(request: HttpRequest, workflow_id: int) -> HttpResponse:
    workflow = find(Workflow, workflow_id)
    library.remove_workflow(workflow.name, workflow.repository_id)
    undo = reverse("workflow_restore", args=[workflow.pk])
    return done(request, _("Removed %(name)s.") % {"name": workflow}, go_to=reverse("workflows"), undo=undo)


@require_POST
def restore(request: HttpRequest, workflow_id: int) -> HttpResponse:
    library.restore_workflow(find(Workflow.with_removed.all(), workflow_id))
    return done(request)


def enroll(request: HttpRequest, task_id: int) -> HttpResponse:
    task = find(Task, task_id)
    catalog = library.catalog_of(next(iter(task.repository_ids), None))
    if request.method == "POST":
        services.enroll(task, **EnrollForm(request.POST).given())
        return done(request)
    if "name" in request.GET:
        return render(request, "agents/workflows/_rehearsal.html", rehearse(task, **EnrollForm(request.GET).given()))
    usable = [each for each in catalog.workflows.values() if each.definition]
    return dialog(request, "agents/workflows/enroll.html", {"task": task, "workflows": usable, **harness_choices(task)})


def resume(request: HttpRequest, task_id: int) -> HttpResponse:
    task = find(Task, task_id)
    if request.method == "POST":
        services.resume(task, **ResumeForm(request.POST).given())
        return done(request)
    enrollment = services.latest_enrollment(task)
    steps = [enrollment.definition.steps[name] for name in enrollment.definition.line_from(enrollment.definition.start)]
    return dialog(request, "agents/workflows/resume.html", {"task": task, "enrollment": enrollment, "steps": steps})


@require_POST
def stop(request: HttpRequest, task_id: int) -> HttpResponse:
    services.stop_workflow(find(Task, task_id))
    return done(request, _("Stopped the workflow."), undo=reverse("workflow_resume", args=[task_id]))


@require_POST
def reset(request: HttpRequest, task_id: int) -> HttpResponse:
    services.reset_counts(find(Task, task_id))
    return done(request, _("Every step’s count is at zero."))
