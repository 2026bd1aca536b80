"""Keeps a gate that lands work from an approval that cannot succeed, and from a second, earlier answer."""

from django.dispatch import receiver
from django.utils.translation import gettext as _

from agents.workflows.gate_summary import asks_to_land, unticked_checks
from agents.workflows.models import Visit
from reviews.morning.models import Approval
from tasks import signals
from tasks.lib.errors import Refused
from tasks.models import Gate


@receiver(signals.gate_answered)
def settle_landing_gate(gate: Gate, **kwargs: object) -> None:
    visit = Visit.objects.filter(gate=gate).select_related("gate", "enrollment").first()
    if not (gate.task and visit and asks_to_land(visit)):
        return
    if gate.state == Gate.State.APPROVED and (unticked := unticked_checks(gate.task)):
        names = "; ".join(f"{each['text']} ({each['id']})" for each in unticked[:5])
        cause = _("It cannot land with checks that are not ticked: %(checks)s. Tick them, or send it back.")
        raise Refused(cause % {"checks": names})
    Approval.objects.filter(task=gate.task, released_at=None).delete()
