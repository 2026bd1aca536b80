from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from tasks.forms import PersonForm
from tasks.lib.errors import find
from tasks.lib.web.pagination import page_of
from tasks.lib.web.responses import cleaned, dialog, done
from tasks.models import Involvement, Person, Task
from tasks.parsing.choices import one_of
from tasks.services import people

NAMES_OFFERED = 500


def index(request: HttpRequest) -> HttpResponse:
    return render(
        request, "tasks/people.html", {"page": page_of(request, people.directory(request.GET.get("q", "")), 50)}
    )


def detail(request: HttpRequest, person_id: int) -> HttpResponse:
    person = find(Person, person_id)
    page = page_of(request, Task.objects.filter(pk__in=person.involvements.values("task")).only("title", "status"), 50)
    roles = list(person.involvements.filter(task__in=page.rows))
    rows = [{"task": task, "links": [each for each in roles if each.task_id == task.pk]} for task in page.rows]
    return render(request, "tasks/person.html", {"person": person, "page": page, "rows": rows})


def edit(request: HttpRequest, person_id: int | None = None) -> HttpResponse:
    person = find(Person, person_id) if person_id else Person()
    if request.method != "POST":
        return dialog(request, "tasks/person_form.html", {"person": person})
    return done(request, go_to=people.save_person(person, **cleaned(PersonForm(request.POST))).get_absolute_url())


def merge(request: HttpRequest, person_id: int) -> HttpResponse:
    person = find(Person, person_id)
    if request.method != "POST":
        others = Person.objects.exclude(pk=person.pk)[:NAMES_OFFERED]
        return dialog(request, "tasks/person_merge.html", {"person": person, "others": others})
    survivor = people.merge_people(find(Person, request.POST.get("into", "")), person)
    message = _("Merged %(source)s into %(name)s.") % {"source": person, "name": survivor}
    return done(request, message, go_to=survivor.get_absolute_url(), undo=reverse("person_restore", args=[person.pk]))


@require_POST
def remove(request: HttpRequest, person_id: int) -> HttpResponse:
    people.remove_person(person := find(Person, person_id))
    undo = reverse("person_restore", args=[person.pk])
    return done(request, _("Removed %(name)s.") % {"name": person}, go_to=reverse("people"), undo=undo)


@require_POST
def restore(request: HttpRequest, person_id: int) -> HttpResponse:
    return done(request, go_to=people.restore_person(find(Person.with_removed.all(), person_id)).get_absolute_url())


def link(request: HttpRequest, task_id: int) -> HttpResponse:
    task = find(Task, task_id)
    if request.method != "POST":
        context = {"people": Person.objects.only("name")[:NAMES_OFFERED], "roles": Involvement.Role.choices}
        return dialog(request, "tasks/involve.html", context)
    role = one_of(Involvement.Role.values, request.POST.get("role", ""), _("Role"))
    if "unlink" in request.POST:
        people.uninvolve(task, find(Person, request.POST["unlink"]), role)
    else:
        people.involve(task, cleaned(PersonForm(request.POST))["name"], role)
    return done(request)
