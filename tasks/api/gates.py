from django.http import HttpRequest, HttpResponse
from ninja import ModelSchema, Query, Router

from tasks.lib.errors import find
from tasks.lib.json_types import JsonObject
from tasks.lib.web.api import Body, Paging
from tasks.lib.web.model_schemas import as_stored
from tasks.models import Gate
from tasks.services.gates import answer_gate

router = Router(tags=["gates"])


@as_stored
class GateOut(ModelSchema):
    detail: JsonObject

    class Meta:
        model = Gate
        fields = ["id", "task", "kind", "title", "state", "remember", "note", "created_at", "closed_at"]


class Answer(Body):
    # The note becomes a comment on the task, and the output of a workflow's gate step.
    note: str = ""


class Approval(Answer):
    remember: bool = False
    # The checks to tick first. A gate that lands work is refused while its `detail.unticked` lists any other.
    tick: list[int] = []


@router.get("/gates", response=list[GateOut])
def list_gates(
    request: HttpRequest, response: HttpResponse, paging: Query[Paging], task_id: int | None = None
) -> list[Gate]:
    """Lists the open gates, oldest first."""
    gates = Gate.objects.open()
    return paging.of(gates.filter(task_id=task_id) if task_id else gates, request, response)


@router.get("/gates/{gate_id}", response=GateOut)
def get_gate(request: HttpRequest, gate_id: int) -> Gate:
    return find(Gate, gate_id)


@router.post("/gates/{gate_id}/approve", response=GateOut)
def approve_gate(request: HttpRequest, gate_id: int, body: Approval | None = None) -> Gate:
    """Approves a gate. With `remember`, the same request passes for the rest of the agent's session."""
    return answer_gate(find(Gate, gate_id), approve=True, **(body.given() if body else {}))


@router.post("/gates/{gate_id}/reject", response=GateOut)
def reject_gate(request: HttpRequest, gate_id: int, body: Answer | None = None) -> Gate:
    return answer_gate(find(Gate, gate_id), approve=False, **(body.given() if body else {}))
