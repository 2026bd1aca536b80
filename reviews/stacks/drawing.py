"""Lists the stack that a task is in, for its page and the API."""

from dataclasses import dataclass

from agents.workflows.models import Enrollment
from reviews.stacks import graph
from tasks.models import Task


@dataclass
class Layer:
    task: Task
    # 1 is on the base branch.
    level: int
    stacked_on: list[int]
    enrollment: Enrollment | None

    @property
    def state(self) -> str:
        return self.enrollment.state_in_words if self.enrollment else self.task.get_status_display()


def layers_around(task: Task) -> list[Layer]:
    """Return the task with those that it is stacked on and those stacked on it, the lowest first. Else nothing."""
    stacked = {} if task.resolution else graph.stacked_on({task.pk, *graph.above([task.pk])})
    if not stacked:
        return []
    below = graph.Below({task.pk, *stacked})
    tasks = Task.objects.in_bulk(below.order)
    enrollments = {each.task_id: each for each in Enrollment.objects.active().filter(task__in=tasks).defer("frozen")}
    layers = (Layer(each, below.depths[pk], below.blockers[pk], enrollments.get(pk)) for pk, each in tasks.items())
    return sorted(layers, key=lambda each: (each.level, each.task.pk))
