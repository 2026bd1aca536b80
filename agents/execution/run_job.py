"""Takes a run from queued to ended, and keeps its agent for the session's next."""

import contextlib
import logging
import time
from dataclasses import replace
from functools import partial

from django.db import OperationalError, transaction
from django.utils.translation import gettext as _

from agents.execution.answers import store_answer
from agents.execution.open_agent import OpenAgent, StartPlan
from agents.execution.standby import Standby
from agents.execution.turn import Limited, OverBudget, Turn
from agents.execution.workplaces import TurnWorkplace, workplace_of_turn
from agents.harnesses.client import GuardKilled, NotLoggedIn
from agents.job_queue.lease import Interrupted, Lease
from agents.job_queue.models import Superseded
from agents.job_queue.services import claim_job, finish_job, recover_job
from agents.runs import holds, lifecycle
from agents.runs.known_secrets import mask_for_run
from agents.runs.live.models import LiveAgent
from agents.runs.live.services import register_agent
from agents.runs.models import Run
from agents.runs.transcript import Transcript
from tasks.lib import disk
from tasks.lib.errors import Refused
from tasks.lib.options import read_once

logger = logging.getLogger(__name__)

CUT_SHORT = ("max_tokens", "max_turn_requests", "refusal")
# A checkpoint takes every core, so the agent first has this long to reach its model.
HEAD_START_SECONDS = 0.1


def execute(run_id: int, attempt: int) -> None:
    if run := lifecycle.claim(run_id, attempt):
        _serve(run, None)


def start_ahead(agent_id: int, attempt: int) -> None:
    """Start an agent whose prompt is still being typed, and keep it for that."""
    if not (row := claim_job(LiveAgent, agent_id, attempt)):
        return
    agent, session = None, row.session
    try:
        with contextlib.suppress(Refused):  # The prompt's own run reports it.
            run = Run(session=session, task=session.task, permissions=row.permissions)
            agent = OpenAgent(StartPlan(run, session.harness), row) if session.harness else None
    finally:
        if not agent:
            finish_job(row, LiveAgent.Status.FAILED)
    _serve(None, agent)


def _serve(run: Run | None, agent: OpenAgent | None) -> None:
    """Play the run, and then each run of its session that comes while its agent is up."""
    try:
        while run := run or (Standby(agent).next_run() if agent else None):
            attempt = Attempt(run, Lease(run), agent)
            try:
                with contextlib.suppress(Superseded), attempt.lease:
                    attempt.perform()
            finally:
                run, agent = None, attempt.agent
    finally:
        if agent:
            agent.close()


class Attempt:
    def __init__(self, run: Run, lease: Lease, agent: OpenAgent | None) -> None:
        self.run, self.lease, self.agent = run, lease, agent
        self.transcript = Transcript(run)
        self.turn: Turn | None = None
        self._has_begun = False

    def perform(self) -> None:
        try:
            stop_reason = self._converse()
        except Superseded:
            raise
        except (GuardKilled, OperationalError) as error:  # The second is a database that went away in mid-write.
            disk.behind(error)  # Notes a full disk, for the recovery to name.
            recover_job(self.run)
        except Interrupted:
            self._stopped()
        except Limited as limited:
            limit = replace(limited.limit, reason=self.transcript.mask.text(limited.limit.reason))
            holds.wait_out(self.run, limit, has_worked=bool(self.turn and self.turn.has_worked))
        except OverBudget:
            lifecycle.requeue(self.run, _("The task’s budget is spent, so the run is parked."))
        except Refused as cause:
            self._failed(str(cause), with_output=not isinstance(cause, NotLoggedIn))
        except Exception as error:
            logger.exception("Run %s failed inside Agentic", self.run.pk)
            self._failed(disk.explain(error, self.run.session.cwd))
        else:
            self._ended(stop_reason)

    def _converse(self) -> str:
        place = workplace_of_turn(self.run, self.lease)
        try:
            with read_once():
                turn = self.turn = self._new_turn(place)
            return turn.play(meanwhile=partial(self._get_ready, turn.agent, place))
        finally:
            try:
                self._keep_or_end_agent()  # Before the run ends, so that the next one never meets a dying agent.
            finally:
                if self._has_begun:
                    place.end(self.run, self.transcript)

    def _new_turn(self, place: TurnWorkplace) -> Turn:
        """Make the turn, with the agent that is up if that suits the run, and else with a new one."""
        run = self.run
        if not (harness := run.session.harness):
            raise Refused(_("The harness of this session was deleted; start a new session."))
        if self.agent and self.agent.can_serve(plan := StartPlan(run, harness)):
            if self.agent.confined:
                self.agent.confined.begin_turn(plan.sandbox)
            self.transcript.use_mask(self.agent.mask)
            turn = Turn(run, self.agent, plan, self.lease, self.transcript)
            if not turn.asks_before_writing:  # Else the checkpoint is saved while the model thinks.
                self._begin(place)
            return turn
        self._end_agent()
        row = register_agent(run) if place.keeps_agents else None
        try:
            if not place.keeps_agents:  # Its folder is yet to be made.
                self._begin(place)
            self.agent = OpenAgent(plan := StartPlan(run, harness), row)
        finally:
            if row and not self.agent:
                finish_job(row, LiveAgent.Status.FAILED)
        self._begin(place)  # While the agent loads.
        self._use_mask(self.agent)
        return Turn(run, self.agent, plan, self.lease, self.transcript)

    def _begin(self, place: TurnWorkplace) -> None:
        if not self._has_begun:
            place.begin(self.run, self.transcript)
            self._has_begun = True
            if self.agent and self.agent.confined:
                self.agent.confined.catch_up()

    def _get_ready(self, agent: OpenAgent, place: TurnWorkplace) -> None:
        """Do for an agent that was already up what its start would have done."""
        if not self._has_begun and not self.run.is_waking:
            time.sleep(HEAD_START_SECONDS)
        self._begin(place)
        if agent.plan.run is not self.run:
            self._use_mask(agent)

    def _use_mask(self, agent: OpenAgent) -> None:
        agent.mask = mask_for_run(self.run, agent.client.launch.env, agent.token)
        self.transcript.use_mask(agent.mask)

    def _keep_or_end_agent(self) -> None:
        agent, turn, stays = self.agent, self.turn, False
        # What runs in a container cannot be seen from here, and so could not be listed or stopped.
        may_stay = turn and turn.may_stay and not turn.sandbox.is_container
        try:
            self.transcript.end_text()
            if agent and agent.row and may_stay and self.lease.interrupt in ("", Run.Interrupt.STEER):
                agent.rest()
                agent.left_calls |= self.transcript.leave_tools_running() if agent.commands else set()
                self.transcript.flush()
                stays = True
            self.transcript.flush()
        finally:
            if not stays:
                self._end_agent()

    def _end_agent(self) -> None:
        agent, self.agent = self.agent, None
        if agent:
            agent.close()

    def _ended(self, stop_reason: str) -> None:
        # Codex ends a turn as cancelled when one of its requests is rejected.
        was_rejected = self.turn and self.turn.permissions.has_rejected
        if stop_reason == "cancelled" and (self.lease.interrupt or not was_rejected):
            self._stopped()
            return
        if stop_reason in CUT_SHORT:
            self.transcript.add("warning", _("The agent stopped early (%(reason)s).") % {"reason": stop_reason})
            self.transcript.flush()
        with transaction.atomic():  # Whoever waits for the run then finds its answer in place.
            is_question = self.run.kind != Run.Kind.CHAT and self.run.this_attempt().exists()
            problem = store_answer(self.run) if is_question else ""
            finish_job(self.run, Run.Status.SUCCEEDED, problem, stop_reason=stop_reason[:100])

    def _failed(self, cause: str, with_output: bool = True) -> None:
        self.lease.require_held()  # Else the cause is that the guard has ended the agent.
        if self.lease.interrupt in (Run.Interrupt.CANCEL, Run.Interrupt.SHUTDOWN):
            self._stopped()  # Some agents answer a cancellation with an error.
        else:
            output = self.turn.client.last_output if self.turn else ""
            if (full := disk.behind_output(f"{cause}\n{output}", self.run.session.cwd)) and str(full) not in cause:
                cause = f"{full} {cause}"
            stderr = self.transcript.mask.text(output) if with_output else ""
            finish_job(self.run, Run.Status.FAILED, self.transcript.mask.text(cause), evidence={"stderr": stderr})

    def _stopped(self) -> None:
        if self.lease.interrupt == Run.Interrupt.SHUTDOWN:
            lifecycle.pause_for_shutdown(self.run)
        else:
            lifecycle.finish_interrupted(self.run, self.lease.interrupt)
