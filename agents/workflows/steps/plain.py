"""Commands, gates and conditions."""

from agents.workflows import conditions, moves
from agents.workflows.definition import APPROVE, FAILED, PASSED, REJECT
from agents.workflows.standing import standing_of
from agents.workflows.steps.base import StepKind
from tasks.models import Gate


class CommandStep(StepKind):
    def begin(self) -> None:
        if self.is_folder_ready():
            self.start_command(*self.teller.command(self.step))

    def look(self) -> moves.Ending | None:
        if not (process := self.ended_command()):
            return None
        return moves.Ending(FAILED if process.exit_code else PASSED, process.log, process.exit_code)


class GateStep(StepKind):
    """Its answer sets the visit running again."""

    def begin(self) -> None:
        moves.ask(self.visit, self.teller.plain(self.step.text)[:2000], {"reason": standing_of(self.task)})
        self.pause = None

    def look(self) -> moves.Ending:
        assert self.visit.gate
        return moves.Ending(APPROVE if self.visit.gate.state == Gate.State.APPROVED else REJECT, self.visit.gate.note)


class ConditionStep(StepKind):
    def look(self) -> moves.Ending:
        facts = {
            "task": self.teller.task_facts,
            "steps": self.teller.results,
            "cost": moves.cost_of(self.visit.enrollment),
        }
        return moves.Ending("true" if conditions.holds(self.step.text, facts) else "false")
