"""Keeps a gate that lands work from an approval that cannot succeed, and from a second, earlier answer."""

from django.dispatch import receiver

from agents.workflows.gate_summary import asks_to_land, require_ticked
from agents.workflows.models import Visit
from reviews.morning.models import Approval
from tasks import signals
from tasks.models import Gate


@receiver(signals.gate_answered)
def settle_landing_gate(gate: Gate, **kwargs: object) -> None:
    visit = Visit.objects.filter(gate=gate).select_related("gate", "enrollment").first()
    if not (gate.task and visit and asks_to_land(visit)):
        return
    if gate.state == Gate.State.APPROVED:
        require_ticked(gate.task)
    Approval.objects.filter(task=gate.task, released_at=None).delete()
