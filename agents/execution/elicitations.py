"""Puts an agent's own questions to a person, one gate for each, and hands the answers back as its form."""

from django.db import transaction
from django.utils.translation import gettext as _

from agents.acp.connection import Connection
from agents.acp.elicitation import Field, fields_of
from agents.acp.payloads import text_at
from agents.job_queue.models import Superseded
from agents.runs.masking import masked
from agents.runs.models import Run, RunEvent
from agents.runs.questions import MOST_OPEN, ask, form_content, mark_heard
from agents.runs.transcript import Transcript
from tasks.lib import provenance
from tasks.lib.errors import Invalid
from tasks.lib.json_types import JsonObject
from tasks.models import Gate
from tasks.services import gates

METHOD = "elicitation/create"
CANCEL, DECLINE = {"action": "cancel"}, {"action": "decline"}


class Elicitations:
    def __init__(self, run: Run, connection: Connection, transcript: Transcript) -> None:
        self.run, self.connection, self.transcript = run, connection, transcript
        # Each request's id, with its gates' ids.
        self.waiting: list[tuple[object, list[int]]] = []

    def consider(self, request_id: object, params: object) -> None:
        params = masked(self.transcript.mask, params)
        try:
            fields = fields_of(params)
            if not self.run.writes:
                raise Invalid(_("nobody attends a read-only run"))
            if len(fields) + sum(len(ids) for _request, ids in self.waiting) > 2 * MOST_OPEN:
                raise Invalid(_("it asks too much at once"))
        except Invalid as reason:
            facts = {"reason": reason, "question": text_at(params, "message")[:500]}
            self.transcript.add(RunEvent.Type.WARNING, _("Declined a question, as %(reason)s: %(question)s") % facts)
            self.connection.respond(request_id, DECLINE)
            return
        with transaction.atomic(), provenance.acting(provenance.Provenance(actor=provenance.Actor.AGENT)):
            if not self.run.this_attempt().exists():
                raise Superseded
            ids = [self._ask(field).pk for field in fields]
            self.transcript.flush()
        self.waiting.append((request_id, ids))

    def collect_answers(self) -> None:
        for request_id, ids in list(self.waiting):
            closed = list(Gate.objects.filter(pk__in=ids).exclude(state=Gate.State.OPEN))
            parts = [form_content(gate) for gate in closed]
            if None not in parts and len(closed) < len(ids):
                continue
            self.waiting.remove((request_id, ids))
            for gate in closed:
                mark_heard(gate)
                self._show_answer(gate)
            content: JsonObject = {key: value for part in parts for key, value in (part or {}).items()}
            is_skipped = not content and all(gate.state != Gate.State.APPROVED for gate in closed)
            if None in parts or is_skipped:
                gates.withdraw(Gate.objects.filter(pk__in=ids), _("another of its questions was declined"))
                self.connection.respond(request_id, DECLINE)
            else:
                self.connection.respond(request_id, {"action": "accept", "content": content})

    def withdraw(self, because: str, request_id: object = ...) -> None:
        """Withdraw every open question, or those of the request that `request_id` names."""
        for each, ids in [pair for pair in self.waiting if request_id in (..., pair[0])]:
            self.waiting.remove((each, ids))
            self.connection.respond(each, CANCEL)
            gates.withdraw(Gate.objects.filter(pk__in=ids), because)

    def leave_open(self) -> None:
        """Let go of the requests that outlast the turn. Their gates stay, and an answer becomes the next prompt."""
        while self.waiting:
            self.connection.respond(self.waiting.pop()[0], CANCEL)

    def _ask(self, field: Field) -> Gate:
        # An agent that was cut off asks again, and its first gate is still there.
        held = [pk for _request, ids in self.waiting for pk in ids]
        earlier = self.run.gates.open().filter(kind=Gate.Kind.QUESTION, title=field["question"]).exclude(pk__in=held)
        detail = {"reason": field["about"], "options": [each["label"] for each in field["choices"]], "field": field}
        gate = next((each for each in earlier if each.detail.get("field") == field), None)
        gate = gate or ask(self.run, Gate.Kind.QUESTION, field["question"], detail)
        self.transcript.add(RunEvent.Type.PERMISSION, gate.title, {"gate_id": gate.pk}, shown=False)
        return gate

    def _show_answer(self, gate: Gate) -> None:
        answer = ", ".join(gate.note.splitlines()) or (_("Yes") if gate.state == Gate.State.APPROVED else _("No"))
        words = _("You answered “%(answer)s” to: %(question)s") % {"answer": answer, "question": gate.title}
        self.transcript.add(RunEvent.Type.INFO, words)
