"""The step that prompts an agent."""

from collections.abc import Callable

from django.utils.translation import gettext as _

from agents.harnesses.models import Harness
from agents.job_queue.services import finish_job
from agents.runs.live.models import LiveAgent
from agents.runs.live.services import dismiss
from agents.runs.models import Run, RunEvent
from agents.runs.services import start_run
from agents.runs.sessions.models import Session
from agents.workflows import moves
from agents.workflows.prompts import reminder
from agents.workflows.steps.base import StepKind
from agents.workflows.steps.second_agent import TAKING_OVER, stand_in_for
from tasks.lib.errors import Refused
from tasks.services.timeline import record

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
        own = earlier.harness if earlier else Harness.objects.filter(pk=enrollment.harness_id).first()
        if other := stand_in_for(own, self.visit):
            self._hand_over(own, other, has_begun=bool(earlier))
        else:
            self._prompt(self.prompts.prompt(self.step), earlier, self._begin_with)

    def look(self) -> moves.Ending | None:
        runs = Run.objects.filter(visit=self.visit).defer("prompt")
        waiting = LiveAgent.objects.filter(run__visit=self.visit, is_waiting=True)
        if waiting.exists() or runs.active().exists():  # In this order, since a wait ends with a run.
            self._relieve()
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
            reminder(self.step),
            last.session,
            lambda run: moves.change(self.visit, state={"reminders": reminders + 1, "run_id": run.pk}),
        )
        return None

    def _begin_with(self, run: Run) -> None:
        moves.begin(self.visit, state={"run_id": run.pk})

    def _relieve(self) -> None:
        """Hand the step over if its own prompt waits out a limit. What a person wrote waits for its own agent."""
        active = list(Run.objects.active().filter(visit=self.visit).with_session().defer("prompt"))
        if [(run.pk, run.status) for run in active] == [(self.visit.state.get("run_id"), Run.Status.QUEUED)]:
            own = active[0].session.harness
            if other := stand_in_for(own, self.visit):
                self._hand_over(own, other, has_begun=True, held=active[0])

    def _hand_over(self, own: Harness | None, other: Harness, has_begun: bool, held: Run | None = None) -> None:
        """Prompt `other` in a new session, in place of the run that is `held`."""
        message = _("%(own)s is at its usage limit, so %(other)s takes over") % {"own": own, "other": other}

        def move(run: Run) -> None:
            self._begin_with(run)
            if not held:
                record("agent_relieved", message, self.task.pk, run_id=run.pk)
            elif Run.objects.queued().filter(pk=held.pk, attempt=held.attempt, offered_at=None).exists():
                finish_job(held, Run.Status.CANCELLED, message=message)
                dismiss(LiveAgent.objects.filter(session=held.session_id))
            else:  # Its limit was lifted meanwhile.
                raise moves.Overtaken

        text = self.prompts.prompt(self.step)
        self._prompt(f"{text}\n\n{TAKING_OVER}" if has_begun else text, None, move, other.pk)

    def _prompt(
        self, text: str, session: Session | None, move: Callable[[Run], None], stand_in: str | None = None
    ) -> None:
        enrollment, autopilot = self.visit.enrollment, self.visit.enrollment.autopilot
        own = self.step.harness or enrollment.harness_id
        harness_id = session.harness_id if session else stand_in or own
        is_second = autopilot and harness_id == autopilot.fallback_harness_id != own
        start_run(
            self.task,
            text,
            harness_id=harness_id,
            worktree_id=self.worktree.pk if self.worktree else None,
            permissions=self.step.permissions or enrollment.permissions,
            model="" if is_second else self.step.model,  # The step's model is one of its own agent's.
            new_session=True,
            session=session.pk if session else None,
            visit=self.visit,
            time_limit=self.time_limit,
            also=move,
        )
