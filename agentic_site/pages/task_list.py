"""The Tasks page: a list that can be grouped, or a board."""

from collections.abc import Mapping
from typing import Any

from django.db.models import (
    Case,
    Count,
    Exists,
    F,
    FilteredRelation,
    OuterRef,
    Prefetch,
    Q,
    QuerySet,
    Subquery,
    When,
    prefetch_related_objects,
)
from django.db.models.expressions import RawSQL
from django.db.models.functions import Lower
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.translation import gettext_lazy as _

from agentic_site.pages import device
from agentic_site.pages.task_facts import add_work_facts
from agents.panels import harness_choices
from reviews.preparation.models import Preparation
from tasks.filters import TaskFilters
from tasks.lib.translatable import StrOrPromise
from tasks.lib.web.pagination import page_of
from tasks.lib.web.responses import is_refresh
from tasks.models import Involvement, Person, Priority, Repository, Status, Tag, Task, TaskRepository
from tasks.models.task import TaskQuerySet, is_in_flight
from tasks.overview import Overview
from tasks.services.people import find_person
from tasks.stages import LABELS, Stage

ROWS = 50
CARDS = 12
CARDS_ON_REQUEST = 200
DEADLINES = 8
CHOICES_OFFERED = 40
SHOWN = ("title", "status", "priority", "deadline", "resolution", "summary", "check_count", "met_count", "updated_at")
COLUMNS = (Status.OPEN, Status.BLOCKED, Status.IN_PROGRESS, Status.IN_REVIEW, Status.DONE)
WINDOWS = ("1", "7", "30", "90")
GROUPS = {
    "none": _("Nothing"),
    "status": _("Status"),
    "stage": _("Stage"),
    "priority": _("Priority"),
    "person": _("Person"),
    "tag": _("Tag"),
    "repository": _("Repository"),
}
UNGROUPED = {"person": _("Nobody"), "tag": _("No tag"), "repository": _("No repository")}


def home(request: HttpRequest) -> HttpResponse:
    if not Task.objects.exists():
        last = Prefetch("preparations", Preparation.objects.all()[:1], to_attr="last_preparation")
        repositories = list(Repository.objects.prefetch_related(last)[:20])
        return render(request, "agentic_site/pages/welcome.html", {"repositories": repositories, **harness_choices()})
    choices = {
        "view": device.choice(request, "view", ("list", "board"), "list"),
        "group": device.choice(request, "group", GROUPS, "none"),
        "window": device.choice(request, "window", WINDOWS, "7"),
    }
    query = request.GET.copy()
    if query.pop("status", None) or query.get("stage"):
        choices["view"] = "list"
    tasks: Any = TaskFilters(query, Task.objects.all(), request=request).rows
    counts = dict(tasks.order_by().values_list("status").annotate(Count("pk")))
    context = {
        **choices,
        **_filter_choices(request),
        "statuses": [(status.value, status.label, counts.get(status, 0)) for status in Status],
        "deadlines": tasks.due_within(int(choices["window"])).only(*SHOWN)[: DEADLINES + 1],
        **(_board(request, tasks, counts) if choices["view"] == "board" else _list(request, tasks, choices["group"])),
    }
    response = render(request, "agentic_site/pages/tasks.html", context)
    for name in choices.keys() & request.GET.keys() if not is_refresh(request) else ():
        device.remember(response, name, choices[name])
    return response


def _list(request: HttpRequest, tasks: TaskQuerySet, group: str) -> dict[str, object]:
    if status := request.GET.get("status"):
        tasks = TaskFilters(request.GET, Task.objects.all(), request=request).rows  # type: ignore[assignment]
    elif not (request.GET.get("q") or request.GET.get("stage")):
        tasks = tasks.in_flight()
    tasks = tasks.best_first() if status == Status.OPEN else tasks
    rows = _grouped(tasks, group, overview := Overview.of(request))
    page = page_of(request, rows.only(*SHOWN).prefetch_related("tags", "repository_links"), ROWS)
    overview.set_stages(page.rows)
    add_work_facts(page.rows)
    labels = {"status": dict(Status.choices), "stage": LABELS, "priority": dict(Priority.choices)}.get(group, {})
    for task in page.rows if group != "none" else []:
        section = task.stage if group == "stage" else task.section
        task.section = labels.get(section, section) or UNGROUPED[group]
    return {"page": page}


def _grouped(tasks: TaskQuerySet, group: str, overview: Overview) -> QuerySet[Any]:
    """Annotate and order the tasks by `section`. A task with several people or tags has a row under each."""
    within = tasks.query.order_by or ("-updated_at", "-id")
    match group:
        case "status":
            place = Case(*(When(status=status, then=number) for number, status in enumerate(Status.values)))
            return tasks.annotate(section=F("status")).order_by(place, *within)
        case "stage":
            return tasks.order_by(overview.order(), *within)
        case "priority":
            return tasks.annotate(section=F("priority")).order_by("urgency", *within)
        case "repository":
            section: Subquery | F = Subquery(
                TaskRepository.objects.filter(task=OuterRef("pk")).values("repository__name")[:1]
            )
        case "tag":
            section = F("tags__name")
        case "person":
            # A join's condition takes no queryset.
            listed = RawSQL("SELECT id FROM tasks_person WHERE removed_at IS NULL", [])
            present = Q(involvements__person_id__in=listed)
            tasks = tasks.annotate(link=FilteredRelation("involvements", condition=present), who=F("link__person_id"))
            # Someone who both asked for a task and is involved in it has one row.
            twin = Involvement._base_manager.filter(
                task=OuterRef("pk"), person=OuterRef("who"), pk__lt=OuterRef("link_id")
            )
            tasks = tasks.annotate(link_id=F("link__pk")).filter(~Exists(twin))
            section = Subquery(Person.objects.filter(pk=OuterRef("who")).order_by().values("name"))
        case _:
            return tasks
    return tasks.annotate(section=section).order_by(Lower("section").asc(nulls_last=True), "section", *within)


def _board(request: HttpRequest, tasks: TaskQuerySet, counts: dict[str, int]) -> dict[str, object]:
    def cards(status: str) -> list[Task]:
        column = tasks.filter(status=status).only(*SHOWN)
        return list(column[: CARDS_ON_REQUEST if status == request.GET.get("more") else CARDS])

    columns = {status: cards(status) for status in COLUMNS}
    prefetch_related_objects(shown := [task for column in columns.values() for task in column], "tags")
    Overview.of(request).set_stages(shown)
    return {"columns": [{"status": each, "count": counts.get(each, 0), "tasks": columns[each]} for each in COLUMNS]}


def _filter_choices(request: HttpRequest) -> dict[str, object]:
    tagged = Task.tags.through.objects.filter(is_in_flight("task"), tag=OuterRef("pk"))
    repositories = list(Repository.objects.all()[:CHOICES_OFFERED])
    return {
        "tags": Tag.objects.filter(Exists(tagged))[:CHOICES_OFFERED],
        "people": Person.objects.filter(
            Exists(Involvement.objects.filter(is_in_flight("task"), person=OuterRef("pk")))
        )[:CHOICES_OFFERED],
        "repositories": repositories,
        "priorities": Priority.choices[::-1],
        "groups": GROUPS.items(),
        "windows": WINDOWS,
        "stages": [each for each in Stage.values if any(fact.stage == each for fact in Overview.of(request).facts)],
        "picked_stages": _labels(request, "stage", LABELS),
        "picked_priorities": _labels(request, "priority", dict(Priority.choices)),
        "picked_tags": request.GET.getlist("tag"),
        "picked_person": find_person(request.GET["person"]) if request.GET.get("person") else None,
        "picked_repository": next(
            (each for each in repositories if str(each.pk) == request.GET.get("repository_id")), None
        ),
        "is_narrowed": any(request.GET.get(name) for name in TaskFilters.base_filters),
    }


def _labels(request: HttpRequest, name: str, labels: Mapping[str, StrOrPromise]) -> list[StrOrPromise]:
    return [labels.get(word.lower(), word) for each in request.GET.getlist(name) for word in each.split(",")]
