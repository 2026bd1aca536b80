"""Orders linked tasks, and finds cycles and excessive depth, in linear time."""

from collections.abc import Hashable, Iterable, Iterator, Mapping
from typing import TypeVar

K = TypeVar("K", bound=Hashable)
LONGEST_PATH_SHOWN = 12


def in_order(leads_to: Mapping[K, Iterable[K]]) -> tuple[list[K], list[list[K]]]:
    """Return the keys, each after all that it leads to, and the cycles that were cut for that.

    A cycle starts with the link that closes it, and a long one is cut short.
    """
    done: dict[K, None] = {}
    cycles = []
    for start in leads_to:
        if start in done:
            continue
        path, places = [start], {start: 0}
        onward: list[Iterator[K]] = [iter(leads_to[start])]
        while path:
            following = next(onward[-1], None)
            if following is None:
                done[path[-1]] = None
                del places[path.pop()], onward[-1]
            elif following in places:
                cycles.append([path[-1], *path[places[following] : places[following] + LONGEST_PATH_SHOWN]])
            elif following in leads_to and following not in done:
                places[following] = len(path)
                path.append(following)
                onward.append(iter(leads_to[following]))
    return list(done), cycles


def deeper_than(limit: int, parents: Mapping[K, K]) -> K | None:
    """Return a key that lies more than `limit` levels deep, if any does. `parents` must have no cycle."""
    depths: dict[K, int] = {}
    for key in in_order({key: [parent] for key, parent in parents.items()})[0]:
        depths[key] = depths.get(parents[key], 0) + 1
        if depths[key] > limit:
            return key
    return None
