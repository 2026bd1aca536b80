"""Lays out the stacks of unlanded tasks as an indented list, for the report."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass

from agents import signals
from tasks.models import Task


@dataclass
class Layer:
    """A task's line in the drawing. One that stands on several is drawn under the last of them to be drawn."""

    task: Task
    # 0 for the bottom of a stack.
    level: int
    stands_on: list[int]
    # The part of the report that lists the task, if any does.
    section: str = ""


def draw_stacks(task_ids: Collection[int]) -> list[Layer]:
    """Return the stacks that these tasks are in, each from its bottom up."""
    below: dict[int, list[int]] = {}
    for _receiver, answer in signals.stacks_wanted.send(Task, task_ids=list(task_ids)):
        below |= {pk: sorted(ids) for pk, ids in answer.items() if ids}
    tasks = Task.with_deleted.defer("description").in_bulk({*below, *(pk for ids in below.values() for pk in ids)})
    above = defaultdict(list)
    for pk in sorted(below, reverse=True):
        for each in below[pk]:
            above[each].append(pk)
    drawn: dict[int, Layer] = {}
    due = [(pk, 0) for pk in sorted(tasks, reverse=True) if pk not in below]
    while due:
        pk, level = due.pop()
        drawn[pk] = Layer(tasks[pk], level, below.get(pk, []))
        due += [(each, level + 1) for each in above[pk] if all(other in drawn for other in below[each])]
    return list(drawn.values())
