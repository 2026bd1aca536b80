from django.http import HttpRequest
from ninja import Field, Router, Schema

from agents.plans.models import Plan
from agents.runs.schemas import UsageOut
from reviews.workflow_tools.prototypes import Prototype, prototypes_of
from tasks.api.schemas import CheckOut
from tasks.lib.errors import find

router = Router(tags=["plans"])


class PrototypeOut(Schema):
    task_id: int = Field(alias="task.pk")
    title: str = Field(alias="task.title")
    status: str = Field(alias="task.status")
    is_picked: bool
    checks: list[CheckOut]
    usage: UsageOut
    files: list[str]
    added: int
    removed: int
    patch: str

    @staticmethod
    def resolve_files(prototype: Prototype) -> list[str]:
        return [each.name for each in prototype.files]


@router.get("/plans/{plan_id}/comparison", response=list[PrototypeOut])
def compare_prototypes(request: HttpRequest, plan_id: int) -> list[Prototype]:
    """Gives each of a plan's tasks with its diff, checks and cost."""
    return prototypes_of(find(Plan, plan_id))
