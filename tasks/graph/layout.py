"""Lays out the Graph page: a column for each step, and a band for each set of linked tasks."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from statistics import fmean

from tasks.graph.analysis import Graph

WIDTH, HEIGHT = 230, 46
COLUMN, ROW = WIDTH + 70, HEIGHT + 14
MARGIN = 24


@dataclass
class Drawing:
    nodes: Sequence[Mapping[str, object]]
    edges: list[dict[str, object]]
    width: int
    height: int


def draw(graph: Graph) -> Drawing:
    rows: dict[int, int] = {}
    for band in _bands(graph):
        _place(graph, band, rows)
    x = {pk: MARGIN + step * COLUMN for pk, step in graph.steps.items()}
    y = {pk: MARGIN + row * ROW for pk, row in rows.items()}
    critical = [node["id"] for node in graph.critical_path()]
    on_path = set(pairwise(critical)) if len(critical) > 2 else set()
    edges: list[dict[str, object]] = []
    for before, after, reason in graph.edges:
        left, top, right, bottom = x[before] + WIDTH, y[before] + HEIGHT // 2, x[after] - 3, y[after] + HEIGHT // 2
        path, lane, bend = f"M{left} {top}", top, left
        if graph.steps[after] - graph.steps[before] > 1:  # A long edge runs between the rows, not behind tasks.
            lane, bend = top + ROW // 2, right - 67
            path += f"c35 0 35 {ROW // 2} 70 {ROW // 2}H{bend}"
        path += f"C{bend + 35} {lane} {right - 35} {bottom} {right} {bottom}"
        edges.append({"path": path, "reason": reason, "is_critical": (before, after) in on_path})
    nodes = [{**graph.nodes[pk], "x": x[pk], "y": y[pk]} for pk in sorted(rows, key=lambda pk: (y[pk], x[pk]))]
    return Drawing(
        nodes, edges, max(x.values(), default=0) + WIDTH + MARGIN, max(y.values(), default=0) + HEIGHT + MARGIN
    )


def _bands(graph: Graph) -> list[list[int]]:
    """Return the sets of tasks that are linked with each other, largest first."""
    bands = {pk: [pk] for pk in graph.nodes}
    for before, after, _reason in graph.edges:
        small, large = sorted((bands[before], bands[after]), key=len)
        if small is not large:
            large += small
            bands |= dict.fromkeys(small, large)
    return sorted({id(band): band for band in bands.values()}.values(), key=len, reverse=True)


def _place(graph: Graph, band: list[int], rows: dict[int, int]) -> None:
    """Give each task of a band a row, as near as possible to the middle of the tasks before it."""
    top = max(rows.values(), default=-1) + 1
    columns = defaultdict(list)
    for pk in band:
        columns[graph.steps[pk]].append(pk)
    for step in sorted(columns):
        wanted = {pk: fmean([rows[before] for before in graph.blockers[pk]] or [top]) for pk in columns[step]}
        free = top
        for pk in sorted(wanted, key=wanted.__getitem__):
            rows[pk] = max(int(wanted[pk]), free)
            free = rows[pk] + 1
