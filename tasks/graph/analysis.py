"""Reads the dependency graph, and works out its order, its critical path and its problems."""

import graphlib
import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import TypedDict

from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils.translation import gettext as _

from tasks.lib.errors import Refused
from tasks.models import Dependency, Status, Task
from tasks.models.task import is_in_flight
from tasks.services.fields import path_in_words
from tasks.services.status import miscounted_task_ids

NODE_FIELDS = ("id", "title", "status", "priority")
MERMAID_COLOURS = {
    Status.IN_PROGRESS: "#fff1cc",
    Status.IN_REVIEW: "#e4e4fb",
    Status.BLOCKED: "#fbe0e0",
    Status.DONE: "#d9f2e2",
    Status.CANCELLED: "#e6e6ea",
}


class Node(TypedDict):
    id: int
    title: str
    status: str
    priority: str


class OrderedNode(Node):
    step: int


def nodes_of(tasks: QuerySet[Task]) -> dict[int, Node]:
    rows = tasks.order_by("id").values_list(*NODE_FIELDS)
    return {pk: Node(id=pk, title=title, status=status, priority=priority) for pk, title, status, priority in rows}


@dataclass
class Graph:
    nodes: dict[int, Node]
    # The id before, the id after, and the reason.
    edges: list[tuple[int, int, str]]
    is_cut: bool = False

    @classmethod
    def of(cls, tasks: QuerySet[Task]) -> "Graph":
        """Return the graph of those `tasks` that are linked to any task."""
        live = Dependency.objects.live()
        linked = tasks.filter(Exists(live.filter(before=OuterRef("pk"))) | Exists(live.filter(after=OuterRef("pk"))))
        nodes = nodes_of(linked)
        edges = Dependency.objects.values_list("before", "after", "reason")
        return cls(nodes, [edge for edge in edges if edge[0] in nodes and edge[1] in nodes])

    @classmethod
    def newest(cls, most_links: int, with_closed: bool) -> "Graph":
        """Return the graph of the most recently made links."""
        links = (
            Dependency.objects.live()
            if with_closed
            else Dependency.objects.filter(*map(is_in_flight, ("before", "after")))
        )
        found = list(links.order_by("-pk").values_list("before", "after")[: most_links + 1])
        return cls._among({pk for link in found[:most_links] for pk in link}, len(found) > most_links)

    @classmethod
    def around(cls, task: Task, depth: int, most_nodes: int) -> "Graph":
        """Return the graph of the tasks within `depth` links of this one."""
        ids, rim = {task.pk: None}, [task.pk]
        for _step in range(depth):
            links = Dependency.objects.live().filter(Q(before__in=rim) | Q(after__in=rim))
            near = dict.fromkeys(pk for link in links.values_list("before", "after")[: 4 * most_nodes] for pk in link)
            rim = [pk for pk in near if pk not in ids][: most_nodes + 1]
            ids |= dict.fromkeys(rim)
        return cls._among(list(ids)[:most_nodes], len(ids) > most_nodes)

    @classmethod
    def _among(cls, ids: Iterable[int], is_cut: bool) -> "Graph":
        nodes = nodes_of(Task.objects.filter(pk__in=ids))
        edges = Dependency.objects.filter(after__in=nodes).values_list("before", "after", "reason")
        return cls(nodes, [edge for edge in edges if edge[0] in nodes], is_cut)

    @cached_property
    def blockers(self) -> dict[int, list[int]]:
        blockers: dict[int, list[int]] = {pk: [] for pk in self.nodes}
        for before, after, _reason in self.edges:
            blockers[after].append(before)
        return blockers

    @cached_property
    def steps(self) -> dict[int, int]:
        """For each task, the length of the longest chain of tasks before it."""
        steps: dict[int, int] = {}
        try:
            for pk in graphlib.TopologicalSorter(self.blockers).static_order():
                steps[pk] = max((steps[before] + 1 for before in self.blockers[pk]), default=0)
        except graphlib.CycleError as cycle:
            raise Refused(
                _("There is a cycle: %(path)s; unlink two of them.") % {"path": path_in_words(cycle.args[1])}
            ) from None
        return steps

    def in_order(self) -> list[OrderedNode]:
        return [{**self.nodes[pk], "step": self.steps[pk]} for pk in sorted(self.nodes, key=self.steps.__getitem__)]

    def critical_path(self) -> list[OrderedNode]:
        """Return the longest chain of tasks, first to last."""
        path, candidates = [], list(self.nodes)
        while candidates:
            path.append(max(candidates, key=self.steps.__getitem__))
            candidates = self.blockers[path[-1]]
        return [{**self.nodes[pk], "step": self.steps[pk]} for pk in reversed(path)]

    def as_mermaid(self) -> str:
        lines = [
            f'  t{pk}["#35;{pk} {mermaid_text(node["title"])}"]:::{node["status"]}' for pk, node in self.nodes.items()
        ]
        for before, after, reason in self.edges:
            label = f'|"{mermaid_text(reason)}"|' if reason else ""
            lines.append(f"  t{before} -->{label} t{after}")
        lines += [f"  classDef {status} fill:{colour},color:#1c1d21" for status, colour in MERMAID_COLOURS.items()]
        return "\n".join(["flowchart LR", *lines])


def problems() -> tuple[list[str], list[str]]:
    """Return the graph's errors, which only an edit outside Agentic can cause, and its warnings."""
    errors = [
        _("The status of #%(id)s does not follow from its checks and links; save it again.") % {"id": pk}
        for pk in miscounted_task_ids()
    ]
    graph = Graph.of(Task.objects.all())
    try:
        graph.in_order()
    except Refused as cycle:
        errors.append(str(cycle))
    warnings = []
    for before, after, _reason in graph.edges:
        first, then = graph.nodes[before]["status"], graph.nodes[after]["status"]
        if then == Status.DONE and first not in (Status.DONE, Status.CANCELLED):
            warnings.append(
                _("#%(after)s is done, but waits on #%(before)s, which is not.") % {"after": after, "before": before}
            )
        elif first == Status.CANCELLED and then not in (Status.DONE, Status.CANCELLED):
            warnings.append(
                _("#%(after)s waited on #%(before)s, which was cancelled.") % {"after": after, "before": before}
            )
    return errors, warnings


def mermaid_text(text: str) -> str:
    """Escape each character that Mermaid or HTML could act on."""
    return re.sub(r"[^\w ,.-]", lambda found: f"#{ord(found[0])};", text)
