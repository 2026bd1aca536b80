"""The step that prompts an agent."""

from collections.abc import Callable

from django.utils.translation import gettext as _

from agents.runs.live.models import LiveAgent
from agents.runs.models import Run, RunEvent
from agents.runs.services import start_run
from agents.runs.sessions.models import Session
from agents.workflows import moves
from agents.workflows.prompts import reminder
from agents.workflows.steps.base import StepKind
from tasks.lib.errors import Refused

REMINDERS = 2


class AgentStep(StepKind):
    """Prompts an agent in the step's own session, so that a reviewer does not share the author's mind."""

    def begin(self) -> None:
        enrollment = self.visit.enrollment
        if enrollment.autopilot and enrollment.autopilot.is_spent and not enrollment.may_overspend:
            moves.change(self.visit, state=self.visit.state | {"is_over_budget": True})
            budget = {"budget": enrollment.autopilot.budget}
            raise Refused(
                _("The autopilot’s budget of $%(budget)s is spent. Resuming lets this task go past it.") % budget
            )
        worktree = self.worktree  # First, since the prompt may name it.
        sessions = Session.objects.listed().filter(runs__visit__in=self.visit.line().filter(name=self.step.name))
        earlier = sessions.filter(worktree=worktree, harness__isnull=False).first()
        self._prompt(self.prompts.prompt(self.step), earlier, lambda: moves.begin(self.visit, state={}))

    def look(self) -> moves.Ending | None:
        runs = Run.objects.filter(visit=self.visit).defer("prompt")
        waiting = LiveAgent.objects.filter(run__visit=self.visit, is_waiting=True)
        if waiting.exists() or runs.active().exists():  # In this order, since a wait ends with a run.
            return None
        # Not by id: a prompt that steers goes before those that were queued.
        last = runs.exclude(started_at=None).filter(ended_at__gte=self.visit.began_at).order_by("-ended_at").first()
        last = last or runs[0]
        if last.status != Run.Status.SUCCEEDED:
            raise Refused(last.error.partition("\n\n")[0] or _("Its agent was stopped."))
        if last.stop_reason != "end_turn" and not self.visit.outcome:
            raise Refused(_("Its agent stopped early (%(reason)s).") % {"reason": last.stop_reason})
        reminders = self.visit.state.get("reminders", 0)
        if self.visit.outcome or len(self.step.next) == 1:
            answers = [each.said(RunEvent.Type.MESSAGE).strip()[-4000:] for each in runs[: reminders + 1]][::-1]
            output = "\n\n".join(filter(None, [*answers, self.visit.output]))
            return moves.Ending(self.visit.outcome or next(iter(self.step.next)), output)
        if reminders >= REMINDERS:
            cause = _("Its agent named no outcome (%(outcomes)s), though it was reminded.")
            raise Refused(cause % {"outcomes": ", ".join(self.step.next)})
        self._prompt(
            reminder(self.step), last.session, lambda: moves.change(self.visit, state={"reminders": reminders + 1})
        )
        return None

    def _prompt(self, text: str, session: Session | None, move: Callable[[], None]) -> None:
        enrollment = self.visit.enrollment
        start_run(
            self.task,
            text,
            harness_id=self.step.harness or enrollment.harness_id,
            worktree_id=self.worktree.pk if self.worktree else None,
            permissions=self.step.permissions or enrollment.permissions,
            model=self.step.model,
            new_session=True,
            session=session.pk if session else None,
            visit=self.visit,
            time_limit=self.time_limit,
            also=lambda _run: move(),
        )
