from collections.abc import Collection

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from tasks import signals
from tasks.lib import provenance
from tasks.lib.errors import Invalid, Refused
from tasks.lib.json_types import JsonObject
from tasks.models import Gate
from tasks.services.checks import tick_check
from tasks.services.comments import add_comment
from tasks.services.timeline import record


@transaction.atomic
def open_gate(kind: str, title: str, task_id: int | None, detail: JsonObject) -> Gate:
    gate = Gate.objects.create(kind=kind, title=title, task_id=task_id, detail=detail)
    record("gate_opened", _("Asked: %(title)s") % {"title": title}, task_id, gate_id=gate.pk)
    return gate


@transaction.atomic
def answer_gate(gate: Gate, approve: bool, remember: bool = False, note: str = "", tick: Collection[int] = ()) -> Gate:
    """Store a person's answer. A `note` also becomes a comment on the task, which its agents then read.

    An approval first ticks the task's checks that `tick` names.
    """
    provenance.require_person(_("Only a person can answer a gate."))
    counted = (
        Gate.objects.open()
        .filter(pk=gate.pk)
        .update(
            state=Gate.State.APPROVED if approve else Gate.State.REJECTED,
            remember=approve and remember and "remember" in gate.detail,
            note=note.strip(),
            closed_at=timezone.now(),
        )
    )
    gate.refresh_from_db()
    if gate.state == Gate.State.WITHDRAWN:
        raise Refused(
            _("Gate %(id)s no longer needs an answer: %(reason)s.") % {"id": gate.pk, "reason": gate.withdrawn_because}
        )
    if not counted:
        raise Refused(_("Gate %(id)s was already %(state)s.") % {"id": gate.pk, "state": gate.state})
    if approve and tick:
        _tick(gate, set(tick))
    message = _("Approved: %(title)s") if approve else _("Rejected: %(title)s")
    record(f"gate_{gate.state}", message % {"title": gate.title}, gate.task_id, gate_id=gate.pk)
    if gate.note and gate.task:
        add_comment(gate.task, gate.note)
    signals.gate_answered.send(Gate, gate=gate)
    return gate


def _tick(gate: Gate, ids: set[int]) -> None:
    checks = [each for each in gate.task.checks.all() if each.pk in ids] if gate.task else []
    if unknown := ids - {each.pk for each in checks}:
        raise Invalid(_("The task of gate %(id)s has no check %(check)s.") % {"id": gate.pk, "check": min(unknown)})
    for check in checks:
        tick_check(check)


@transaction.atomic
def withdraw(gates: QuerySet[Gate], because: str) -> None:
    """Close the questions among `gates` that nobody is waiting on any more."""
    for gate in gates.filter(state=Gate.State.OPEN):
        gate.state, gate.withdrawn_because, gate.closed_at = Gate.State.WITHDRAWN, because, timezone.now()
        gate.save()
        message = _("No longer asking, as %(reason)s: %(title)s") % {"reason": because, "title": gate.title}
        record("gate_withdrawn", message, gate.task_id, gate_id=gate.pk)
