"""Commands, gates and conditions."""

from agents import signals
from agents.workflows import conditions, moves
from agents.workflows.definition import APPROVE, FAILED, PASSED, REJECT
from agents.workflows.gate_summary import gate_summary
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
        moves.ask(self.visit, question[:2000], detail)
        self.pause = None

    def look(self) -> moves.Ending:
        assert self.visit.gate
        return moves.Ending(APPROVE if self.visit.gate.state == Gate.State.APPROVED else REJECT, self.visit.gate.note)


class ConditionStep(StepKind):
    def look(self) -> moves.Ending:
        facts = {
            "task": self.prompts.task_facts,
            "steps": self.prompts.results,
            "cost": moves.cost_of(self.visit.enrollment),
        }
        return moves.Ending("true" if conditions.holds(self.step.text, facts) else "false")
