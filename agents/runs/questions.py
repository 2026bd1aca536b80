"""The gates by which a run asks a person something."""

from collections.abc import Mapping, Sequence

from django.db import transaction
from django.utils.translation import gettext as _

from agents.acp.elicitation import content_of
from agents.acp.tool_calls import ToolCall
from agents.runs.models import Run
from items.refresh.queue import wait_until
from tasks.lib import provenance
from tasks.lib.errors import Invalid, Refused, find
from tasks.lib.json_types import JsonObject
from tasks.models import Gate, Task
from tasks.models.gate import GateQuerySet
from tasks.services import gates

MOST_OPEN = 10


@transaction.atomic
def ask(run: Run, kind: str, title: str, detail: Mapping[str, object]) -> Gate:
    """Open a gate that shows in the run's transcript."""
    gate = gates.open_gate(kind, title, run.task_id, {**detail, "run_id": run.pk})
    run.gates.add(gate)
    return gate


def ask_the_person(question: str, options: Sequence[str] = (), task_id: int | None = None) -> Gate:
    """Open a gate with an agent's own question. It stays open after the run, and asking again returns it."""
    if not (question := question.strip()):
        raise Invalid(_("Give the question."))
    detail = {"options": list(dict.fromkeys(filter(None, map(str.strip, options))))}
    with transaction.atomic():
        run = Run.objects.filter(pk=provenance.current().run_id or 0).first()
        task_id = run.task_id if run else task_id and find(Task, task_id).pk
        waiting = readable_questions().open().filter(task=task_id)
        if same := waiting.filter(title=question).first():
            return same
        if waiting.count() >= MOST_OPEN:
            raise Refused(_("Ten questions are waiting already; wait for their answers."))
        if run:
            return ask(run, Gate.Kind.QUESTION, question, detail)
        return gates.open_gate(Gate.Kind.QUESTION, question, task_id, detail)


def readable_questions() -> GateQuerySet:
    """Return the questions that the caller may read. A run reads only those of its own session."""
    questions, run_id = Gate.objects.filter(kind=Gate.Kind.QUESTION), provenance.current().run_id
    return questions.filter(runs__session__runs=run_id) if run_id else questions


def collect_answer(gate_id: int, seconds: float) -> Gate:
    find(question := readable_questions().filter(pk=gate_id), gate_id)
    wait_until(lambda: not question.open().exists(), seconds)
    if (gate := question.get()).closed_at and provenance.current().is_agent:
        mark_heard(gate)
    return gate


@transaction.atomic
def mark_heard(gate: Gate) -> None:
    Gate.objects.filter(pk=gate.pk).update(detail=gate.detail | {"is_heard": True})


def form_content(gate: Gate) -> JsonObject | None:
    """Return what a closed gate adds to the agent's form, or None if that is declined. Refuse an unfit answer."""
    return content_of(gate.detail["field"], gate.state == Gate.State.APPROVED, gate.note)


def plan_detail(call: ToolCall) -> dict[str, object]:
    """Return what the gate shows of a request to approve a plan. It is empty for any other request."""
    return {"plan": call["plan"]} if "plan" in call else {}


def answer_in_words(gate: Gate) -> str:
    if gate.state == Gate.State.APPROVED:
        return gate.note or "Yes."
    return f"No. {gate.note}".strip() if gate.state == Gate.State.REJECTED else ""
