"""The New task dialog, where a link to GitHub or Slack makes an import."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from items.services.imports import create_or_import, importable, task_of
from tasks.forms import NewTaskForm
from tasks.lib.errors import Invalid
from tasks.lib.web.pagination import number_in
from tasks.lib.web.responses import dialog, done
from tasks.models import Priority, Repository, RepositoryGroup, Task
from tasks.parsing.capture import read_line


def create(request: HttpRequest) -> HttpResponse:
    if request.method == "POST":
        task = create_or_import(again="again" in request.POST, **NewTaskForm(request.POST).given())
        return done(request, go_to=task.get_absolute_url() + ("?tab=context" if task.associations.exists() else ""))
    parent = Task.objects.filter(pk=number_in(request, "parent")).first()
    like = parent or Task.objects.order_by("-pk").first()
    repositories = list(Repository.objects.all())
    suggested = like.repository_ids[:1] if like and len(repositories) > 1 else [each.pk for each in repositories[:1]]
    context = {"repositories": repositories, "suggested": suggested, "priorities": Priority.choices, "parent": parent}
    return dialog(request, "agentic_site/pages/new_task.html", context | {"groups": RepositoryGroup.objects.all()})


def preview(request: HttpRequest) -> HttpResponse:
    """Show how a one-line capture will be read."""
    try:
        read = read_line(request.GET.get("line", ""))
    except Invalid as problem:
        return render(request, "agentic_site/pages/_capture.html", {"problem": problem})
    link = importable(read["title"])
    return render(
        request, "agentic_site/pages/_capture.html", {"read": read, "link": link, "existing": link and task_of(link)}
    )
