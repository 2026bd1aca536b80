from django import template

from reviews.stacks.drawing import layers_around
from tasks.models import Task

register = template.Library()


@register.inclusion_tag("reviews/stacks/_stack.html")
def task_stack(task: Task) -> dict[str, object]:
    return {"task": task, "layers": layers_around(task)}
