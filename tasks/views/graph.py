"""The Graph page, and the views that link, merge and nest tasks."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from tasks.forms import PickedTaskForm, WireForm
from tasks.graph.analysis import Graph, problems
from tasks.graph.layout import draw
from tasks.lib.errors import find
from tasks.lib.web.pagination import number_in
from tasks.lib.web.responses import cleaned, dialog, done, undoable
from tasks.models import Task
from tasks.search.tasks import suggest_tasks
from tasks.services import dependencies, restructure
from tasks.services.tasks import update_task

MOST_LINKS = 150
MOST_NODES = 200


def shown_graph(request: HttpRequest) -> tuple[Task | None, Graph]:
    if task_id := number_in(request, "task"):
        task = find(Task, task_id)
        return task, Graph.around(task, min(number_in(request, "depth", 2), 20), MOST_NODES)
    return None, Graph.newest(MOST_LINKS, with_closed="closed" in request.GET)


def page(request: HttpRequest) -> HttpResponse:
    focus, graph = shown_graph(request)
    context = {"focus": focus, "graph": graph, "drawing": draw(graph), "depth": number_in(request, "depth", 2)}
    return render(request, "tasks/graph.html", {**context, "depths": (1, 2, 3, 20)})


def report(request: HttpRequest) -> HttpResponse:
    """Show the graph's problems, critical path and Mermaid text, as the `graph` command does."""
    errors, warnings = problems()
    context = {"errors": errors[:50], "warnings": warnings[:50], "mermaid": shown_graph(request)[1].as_mermaid()}
    return dialog(
        request,
        "tasks/graph_report.html",
        {**context, "path": [] if errors else Graph.of(Task.objects.in_flight()).critical_path()},
    )


def focus(request: HttpRequest) -> HttpResponse:
    if request.method != "POST":
        return dialog(request, "tasks/pick.html", {"heading": _("Focus on a task"), "action": _("Focus")})
    return done(request, go_to=reverse("graph", query={"task": PickedTaskForm(request.POST).task().pk}))


def waiting_on(request: HttpRequest) -> HttpResponse:
    if request.method != "POST":
        return dialog(request, "tasks/pick.html", {"heading": _("Show the tasks that wait on"), "action": _("Show")})
    return done(request, go_to=reverse("home", query={"blocked_by": PickedTaskForm(request.POST).task().pk}))


def suggestions(request: HttpRequest) -> HttpResponse:
    found = suggest_tasks(request.GET.get("q", ""), 9)
    return render(
        request,
        "tasks/_suggestions.html",
        {"tasks": [each for each in found if each.pk != number_in(request, "but")][:8]},
    )


def link(request: HttpRequest, task_id: int) -> HttpResponse:
    task = find(Task, task_id)
    if request.method != "POST":
        return dialog(request, "tasks/link.html", {"task": task})
    form = PickedTaskForm(request.POST)
    pair = (task, form.task()) if cleaned(form)["relation"] == "after" else (form.task(), task)
    dependencies.link(*pair, cleaned(form)["reason"])
    return done(request)


@require_POST
def unlink(request: HttpRequest, task_id: int, other_id: int) -> HttpResponse:
    task, other = find(Task, task_id), find(Task, other_id)
    return undoable(request, restructure.unlink_tasks(task, other))


def parent(request: HttpRequest, task_id: int) -> HttpResponse:
    task = find(Task, task_id)
    if request.method != "POST":
        return dialog(
            request,
            "tasks/pick.html",
            {"task": task, "heading": _("Make it a subtask of"), "action": _("Set the parent")},
        )
    update_task(task, parent_id=PickedTaskForm(request.POST).task().pk)
    return done(request)


def merge(request: HttpRequest, task_id: int) -> HttpResponse:
    task = find(Task, task_id)
    if request.method != "POST":
        hint = _("That task keeps its title, and gets this one’s text, checks, comments, links and work.")
        return dialog(
            request,
            "tasks/pick.html",
            {"task": task, "heading": _("Merge this task into"), "action": _("Merge"), "hint": hint},
        )
    target = PickedTaskForm(request.POST).task()
    return undoable(
        request, restructure.merge_tasks(task, target), go_to=target.get_absolute_url(), back_to_task=task.pk
    )


def wire(request: HttpRequest) -> HttpResponse:
    ends = cleaned(WireForm(request.GET))
    after, before = find(Task, ends["after_id"]), find(Task, ends["before_id"])
    if request.method != "POST":
        heading = _("Put a task between #%(after)s and #%(before)s") % {"after": after.pk, "before": before.pk}
        return dialog(request, "tasks/pick.html", {"heading": heading, "action": _("Put it between")})
    return undoable(request, restructure.wire_task(PickedTaskForm(request.POST).task(), after, before))
