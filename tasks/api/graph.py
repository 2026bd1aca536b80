"""API routes for dependencies, merges and the dependency graph."""

from django.db.models import F, QuerySet
from django.http import HttpRequest
from django.utils.translation import gettext as _
from ninja import Query, Router, Schema, Status

from tasks.api.schemas import SnapshotOut, TaskLinkOut
from tasks.graph.analysis import NODE_FIELDS, Graph, OrderedNode, problems
from tasks.lib.errors import find
from tasks.lib.web.api import Body, agents_too
from tasks.models import Dependency, Snapshot, Task
from tasks.parsing.choices import one_of
from tasks.services import dependencies, restructure

router = Router(tags=["dependencies"])

MOST_NEIGHBOURS = 1000


class DependencyIn(Body):
    related_id: int
    # `before`: the related task comes first.
    relation: str = "after"
    reason: str = ""


class DependenciesOut(Schema):
    task_id: int
    before: list[TaskLinkOut]
    after: list[TaskLinkOut]


class MergeIn(Body):
    source_id: int


class WireIn(Body):
    after_id: int
    before_id: int
    after_reason: str = ""
    before_reason: str = ""


class Scope(Schema):
    # Only the tasks within `depth` links of this one.
    task_id: int | None = None
    depth: int = 2

    def graph(self, tasks: QuerySet[Task]) -> Graph:
        if self.task_id:
            return Graph.around(find(Task, self.task_id), min(self.depth, 100), MOST_NEIGHBOURS)
        return Graph.of(tasks)


def neighbours(task: Task, most: int = MOST_NEIGHBOURS) -> dict[str, object]:
    def ends(links: QuerySet[Dependency], end: str) -> list[dict[str, object]]:
        rows = links.values_list("reason", *(F(f"{end}__{name}") for name in NODE_FIELDS))[:most]
        return [dict(zip(("reason", *NODE_FIELDS), row, strict=True)) for row in rows]

    return {
        "task_id": task.pk,
        "before": ends(task.links_back.live(), "before"),
        "after": ends(task.links_onward.live(), "after"),
    }


@router.get("/tasks/{task_id}/dependencies", response=DependenciesOut, auth=agents_too)
def list_dependencies(request: HttpRequest, task_id: int) -> dict[str, object]:
    return neighbours(find(Task, task_id))


@router.post("/tasks/{task_id}/dependencies", response={201: DependenciesOut}, auth=agents_too)
def add_dependency(request: HttpRequest, task_id: int, body: DependencyIn) -> Status[dict[str, object]]:
    """Makes one task wait on another. A link that would close a cycle is refused, with the cycle's path."""
    task, related = find(Task, task_id), find(Task, body.related_id)
    comes_first = one_of(["before", "after"], body.relation, _("Relation")) == "before"
    dependencies.link(related if comes_first else task, task if comes_first else related, body.reason)
    return Status(201, neighbours(task))


@router.delete("/tasks/{task_id}/dependencies/{related_id}", response={204: None}, auth=agents_too)
def remove_dependency(request: HttpRequest, task_id: int, related_id: int) -> Status[None]:
    restructure.unlink_tasks(find(Task, task_id), find(Task, related_id))
    return Status(204, None)


@router.post("/tasks/{task_id}/merge", response=SnapshotOut)
def merge(request: HttpRequest, task_id: int, body: MergeIn) -> Snapshot:
    """Merges another task into the one in the path. Restoring the snapshot in the answer undoes it."""
    return restructure.merge_tasks(find(Task, body.source_id), find(Task, task_id))


@router.post("/tasks/{task_id}/wire", response=SnapshotOut, auth=agents_too)
def wire(request: HttpRequest, task_id: int, body: WireIn) -> Snapshot:
    """Replaces the link from `after_id` to `before_id` with two, through this task."""
    task, after, before = (find(Task, pk) for pk in (task_id, body.after_id, body.before_id))
    return restructure.wire_task(task, after, before, (body.after_reason, body.before_reason))


@router.get("/graph", auth=agents_too)
def get_graph(request: HttpRequest, scope: Query[Scope]) -> dict[str, object]:
    """Gives every task that has a link as `nodes`, and the links as `edges`."""
    graph = scope.graph(Task.objects.all())
    edges = [{"before_id": before, "after_id": after, "reason": reason} for before, after, reason in graph.edges]
    return {"nodes": list(graph.nodes.values()), "edges": edges}


@router.get("/graph/order", auth=agents_too)
def get_order(request: HttpRequest, scope: Query[Scope]) -> list[OrderedNode]:
    """Lists the linked tasks that are not closed, each after all that it waits on. One `step` can go in parallel."""
    return scope.graph(Task.objects.in_flight()).in_order()


@router.get("/graph/critical-path", auth=agents_too)
def get_critical_path(request: HttpRequest, scope: Query[Scope]) -> list[OrderedNode]:
    """Gives the longest chain of tasks that are not closed."""
    return scope.graph(Task.objects.in_flight()).critical_path()


@router.get("/graph/mermaid", auth=agents_too)
def get_mermaid(request: HttpRequest, scope: Query[Scope]) -> dict[str, str]:
    return {"mermaid": scope.graph(Task.objects.all()).as_mermaid()}


@router.get("/graph/validate", auth=agents_too)
def validate_graph(request: HttpRequest) -> dict[str, object]:
    errors, warnings = problems()
    return {"valid": not errors, "errors": errors, "warnings": warnings}
