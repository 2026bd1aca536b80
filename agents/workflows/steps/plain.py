"""Commands, gates and conditions."""

from django.utils.translation import gettext as _

from agents.workflows import conditions, moves
from agents.workflows.definition import APPROVE, FAILED, PASSED, REJECT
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
        moves.ask(self.visit, self.teller.plain(self.step.text)[:2000], {"reason": self._standing()})
        self.pause = None

    def look(self) -> moves.Ending:
        assert self.visit.gate
        return moves.Ending(APPROVE if self.visit.gate.state == Gate.State.APPROVED else REJECT, self.visit.gate.note)

    def _standing(self) -> str:
        if not self.task.worktrees.active().exists():
            return ""
        checks = list(self.task.checks.values_list("command", "met_at"))
        facts = {"met": sum(bool(met_at) for _command, met_at in checks), "all": len(checks)}
        parts = [_("%(met)s of %(all)s checks are met.") % facts] if checks else []
        if not any(command for command, _met_at in checks):
            parts.append(_("No check has a command, so nothing has been verified."))
        return " ".join(parts)


class ConditionStep(StepKind):
    def look(self) -> moves.Ending:
        facts = {
            "task": self.teller.task_facts,
            "steps": self.teller.results,
            "cost": moves.cost_of(self.visit.enrollment),
        }
        return moves.Ending("true" if conditions.holds(self.step.text, facts) else "false")
