from django.http import HttpRequest
from ninja import Field, Router, Schema

from reviews.stacks.drawing import Layer, layers_around
from tasks.lib.errors import find
from tasks.models import Task

router = Router(tags=["tasks"])


class LayerOut(Schema):
    task_id: int = Field(alias="task.pk")
    title: str = Field(alias="task.title")
    level: int
    stacked_on: list[int]
    state: str


@router.get("/tasks/{task_id}/stacked", response=list[LayerOut])
def list_stacked_tasks(request: HttpRequest, task_id: int) -> list[Layer]:
    """Lists the stack of unlanded work that a task is in, the lowest first. It is empty for a task in none."""
    return layers_around(find(Task, task_id))
