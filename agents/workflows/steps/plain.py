"""Commands, gates and conditions."""

from django.db import transaction
from django.utils.translation import gettext as _

from agents import signals
from agents.workflows import conditions, moves
from agents.workflows.definition import APPROVE, FAILED, PASSED, REJECT
from agents.workflows.gate_summary import gate_summary, unticked_checks
from agents.workflows.steps.base import StepKind
from tasks.models import Gate


class CommandStep(StepKind):
    def begin(self) -> None:
        if self.is_folder_ready():
            self.start_command(*self.prompts.command(self.step))

    def look(self) -> moves.Ending | None:
        if not (process := self.ended_command()):
            return None
        return moves.Ending(FAILED if process.exit_code else PASSED, process.log, process.exit_code)


class GateStep(StepKind):
    """Asks a person. The answer sets the visit running again."""

    def begin(self) -> None:
        detail: dict[str, str] = {}
        if landing := self.visit.landing_step:
            arguments = {name: self.prompts.plain(value) for name, value in landing.arguments.items()}
            signals.landing_gate_opening.send(Gate, task=self.task, detail=detail, arguments=arguments)
        if detail.get("is_early"):
            return
        question, how = self.prompts.plain(self.step.text), detail.pop("question", "")
        if how:
            question = how if self.visit.enrollment.definition.is_shipped else f"{question} {how}"
        detail["reason"] = gate_summary(self.task, detail.get("notice", ""))
        sends_back = self.step.next.get(REJECT) in self.visit.enrollment.definition.steps
        with transaction.atomic():  # A check that changes from here on finds the gate, and restates it.
            needs = {"unticked": unticked_checks(self.task), "sends_back": sends_back} if landing else {}
            moves.ask(self.visit, question[:2000], {**detail, **needs})
        self.pause = None

    def look(self) -> moves.Ending:
        gate = self.visit.gate
        assert gate
        if gate.state == Gate.State.APPROVED:
            return moves.Ending(APPROVE, gate.note)
        lines = [f"- {each['id']}: {each['text']}" for each in gate.detail.get("unticked", [])]
        advice = [_("These checks are not ticked. Meet each, then tick it with its evidence.")] if lines else []
        return moves.Ending(REJECT, "\n".join([gate.note, *advice, *lines]))


class ConditionStep(StepKind):
    def look(self) -> moves.Ending:
        facts = {
            "task": self.prompts.task_facts,
            "steps": self.prompts.results,
            "cost": moves.cost_of(self.visit.enrollment),
        }
        return moves.Ending("true" if conditions.holds(self.step.text, facts) else "false")
