"""Takes a run from queued to ended."""

import contextlib
import logging
from dataclasses import replace

from django.db import OperationalError, transaction
from django.utils.translation import gettext as _

from agents.execution.answers import store_answer
from agents.execution.turn import Limited, OverBudget, Turn
from agents.execution.workplaces import workplace_of_turn
from agents.harnesses.client import GuardKilled, NotLoggedIn
from agents.job_queue.lease import Interrupted, Lease
from agents.job_queue.models import Superseded
from agents.job_queue.services import finish_job, recover_job
from agents.runs import holds, lifecycle
from agents.runs.known_secrets import mask_for_run
from agents.runs.models import Run
from agents.runs.transcript import Transcript
from tasks.lib import disk
from tasks.lib.errors import Refused

logger = logging.getLogger(__name__)

CUT_SHORT = ("max_tokens", "max_turn_requests", "refusal")


def execute(run_id: int, attempt: int) -> None:
    if run := lifecycle.claim(run_id, attempt):
        with contextlib.suppress(Superseded), Lease(run) as lease:
            Attempt(run, lease).perform()


class Attempt:
    def __init__(self, run: Run, lease: Lease) -> None:
        self.run, self.lease = run, lease
        self.transcript = Transcript(run)
        self.turn: Turn | None = None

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
        if not (harness := self.run.session.harness):
            raise Refused(_("The harness of this session was deleted; start a new session."))
        place = workplace_of_turn(self.run, self.lease)
        place.begin(self.run, self.transcript)
        self.turn = Turn(self.run, harness, self.lease, self.transcript)
        try:
            self.transcript.use_mask(mask_for_run(self.run, self.turn.client.launch.env))
            return self.turn.play()
        finally:
            try:
                self.transcript.end_text()
                self.transcript.flush()
            finally:
                self.turn.client.connection.close()  # Before the run ends, so that the next one never meets this agent.
                place.end(self.run, self.transcript)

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
