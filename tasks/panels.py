"""Builds the tracker's part of the task page's context."""

from django.http import HttpRequest

from tasks.lib.web.pagination import page_of
from tasks.models import Check, Involvement, Priority, Repository, RepositoryGroup, Status, Task
from tasks.parsing.advice import advice_for

LINKS_SHOWN = 50


def task_panels(request: HttpRequest, task: Task, tab: str) -> dict[str, object]:
    light = ("reason", "before__title", "before__status", "after__title", "after__status")
    involvements = list(task.involvements.select_related("person"))
    panels: dict[str, object] = {
        "gate": task.gates.open().first(),
        "statuses": Status.choices,
        "priorities": Priority.choices[::-1],
        "repositories": Repository.objects.all(),
        "groups": RepositoryGroup.objects.all(),
        "blockers": task.links_back.live().select_related("before", "after").only(*light)[:LINKS_SHOWN],
        "dependents": task.links_onward.live().select_related("before", "after").only(*light)[:LINKS_SHOWN],
        "subtasks": task.subtasks.order_by("pk").only("title", "status", "parent")[:LINKS_SHOWN],
        "involvements": involvements,
        "people_count": len({each.person_id for each in involvements}),
        "roles": Involvement.Role.choices,
        "comment_count": task.comments.count(),
    }
    if tab == "checks":
        panels |= {
            "checks": list(task.checks.order_by("kind", "pk")),
            "kinds": Check.Kind.choices,
            "advice": [] if task.resolution else advice_for(task),
        }
    elif tab in ("comments", "timeline"):
        panels["page"] = page_of(request, task.comments.reverse() if tab == "comments" else task.events.all(), 50)
    return panels
