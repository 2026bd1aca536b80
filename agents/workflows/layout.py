"""Where a workflow's steps are drawn: top to bottom, with the ways back and the short cuts at the sides."""

from collections import defaultdict

from agents.workflows.definition import DONE, FAIL, JOIN, Definition
from tasks.graph.layout import Drawing

WIDTH, HEIGHT = 176, 44
COLUMN, ROW = WIDTH + 20, HEIGHT + 36
LANE, MARGIN = 12, 64
# From, to, and the outcomes that go that way.
Edges = dict[tuple[str, str], list[str]]


def draw(definition: Definition) -> Drawing:
    edges = _edges(definition)
    rows = _rows(definition.start, edges)
    by_row = defaultdict(list)
    for name, row in rows.items():
        by_row[row].append(name)
    back = sorted(
        (pair for pair in edges if rows[pair[1]] <= rows[pair[0]]), key=lambda pair: rows[pair[0]] - rows[pair[1]]
    )
    cuts = sorted(
        (pair for pair in edges if rows[pair[1]] > rows[pair[0]] + 1), key=lambda pair: rows[pair[1]] - rows[pair[0]]
    )
    # Ways to one step share a lane.
    lanes = {side: list(dict.fromkeys(end for _start, end in pairs)) for side, pairs in ((1, back), (-1, cuts))}
    left = MARGIN * bool(cuts) + LANE * len(lanes[-1]) + 4
    right = left + max(map(len, by_row.values())) * COLUMN - (COLUMN - WIDTH)
    x = {
        name: (left + right - WIDTH) // 2 + (2 * place + 1 - len(names)) * COLUMN // 2
        for names in by_row.values()
        for place, name in enumerate(names)
    }
    y = {name: 4 + row * ROW for name, row in rows.items()}
    lines = []
    for (start, end), outcomes in edges.items():
        side = 1 if (start, end) in back else -1 if (start, end) in cuts else 0
        lane = (right if side > 0 else left) + side * (MARGIN + LANE * lanes[side].index(end)) if side else 0
        is_outer = side and start == by_row[rows[start]][-1 if side > 0 else 0]
        route = (
            _around(x[start], y[start], x[end], y[end], side, lane, bool(is_outer))
            if side
            else _down(x[start], y[start], x[end], y[end])
        )
        lines.append(route | {"label": ", ".join(outcomes), "is_back": side > 0})
    nodes = [{"name": name, "step": definition.steps.get(name), "x": x[name], "y": y[name]} for name in rows]
    return Drawing(nodes, lines, right + MARGIN * bool(back) + LANE * len(lanes[1]) + 4, max(y.values()) + HEIGHT + 24)


def _edges(definition: Definition) -> Edges:
    """Return the arrows. A fork leads to its branches, and they lead to its join, from which its outcomes go on."""
    edges: Edges = defaultdict(list)
    joins = {
        name: f"{JOIN} {fork.name}"
        for fork in definition.steps.values()
        for branch in fork.branches
        for name in definition.line_from(branch)
    }
    for name, step in definition.steps.items():
        edges |= {(name, branch): [] for branch in step.branches}
        for outcome, target in step.next.items():
            end = joins[name] if target in (JOIN, FAIL) and name in joins else target
            edges[f"{JOIN} {name}" if step.branches else name, end] += (
                [outcome] if (outcome, len(step.next)) != (DONE, 1) else []
            )
    return edges


def _rows(start: str, edges: Edges) -> dict[str, int]:
    """Give each step a row below all that lead to it, but for the ways back."""
    onward, order, seen = defaultdict(list), [], set()
    for before, after in edges:
        onward[before].append(after)

    def walk(name: str) -> None:
        seen.add(name)
        for after in onward[name]:
            if after not in seen:
                walk(after)
        order.append(name)

    walk(start)
    places = {name: place for place, name in enumerate(reversed(order))}
    rows = {start: 0}
    for name in places:
        for after in [each for each in onward[name] if places[each] > places[name]]:
            rows[after] = max(rows.get(after, 0), rows[name] + 1)
    return rows


def _down(x: int, y: int, to_x: int, to_y: int) -> dict[str, object]:
    start, top, end = x + WIDTH // 2, y + HEIGHT, to_x + WIDTH // 2
    path = f"M{start} {top}C{start} {top + 20} {end} {to_y - 24} {end} {to_y - 2}"
    side = -1 if end > start else 1  # Away from where it bends to.
    return {"path": path, "x": start + 6 * side, "y": top + 16, "anchor": "start" if side > 0 else "end"}


def _around(x: int, y: int, to_x: int, to_y: int, side: int, lane: int, is_outer: bool) -> dict[str, object]:
    """Route an arrow along a side lane. From a step with a neighbour on that side, it goes under the neighbour."""
    start, end, level = x + WIDTH * (side > 0), to_x + WIDTH * (side > 0), y + HEIGHT * 3 // 4
    path = f"M{start} {level}" if is_outer else f"M{start - side * 16} {y + HEIGHT}V{(level := y + HEIGHT + 12)}"
    path += f"H{lane}V{to_y + HEIGHT // 4}H{end + side * 2}"
    return {"path": path, "x": start + side * 6, "y": level - 4, "anchor": "start" if side > 0 else "end"}
