"""Commands, gates and conditions."""

from agents import signals
from agents.workflows import conditions, moves
from agents.workflows.definition import APPROVE, CONDITION, FAILED, PASSED, REJECT, TOOL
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
        if self._leads_to_landing():
            signals.landing_gate_opening.send(Gate, task=self.task, detail=detail)
        detail["reason"] = gate_summary(self.task, detail.get("notice", ""))
        moves.ask(self.visit, self.prompts.plain(self.step.text)[:2000], detail)
        self.pause = None

    def _leads_to_landing(self) -> bool:
        """Return whether `land` can follow its approval, with only conditions between them."""
        steps, names = self.visit.enrollment.definition.steps, [self.step.next.get(APPROVE, "")]
        for step in (steps[name] for name in names if name in steps):
            if (step.kind, step.text) == (TOOL, "land"):
                return True
            names += [each for each in step.next.values() if step.kind == CONDITION and each not in names]
        return False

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
