"""Keeps an agent between its turns: until its session's next run comes, it wakes by itself, or its time is up."""

import contextlib
import time

from django.db import OperationalError
from django.utils import timezone

from agents.acp.connection import RemoteError
from agents.acp.payloads import dig, text_at
from agents.execution.open_agent import OpenAgent
from agents.harnesses.client import GuardKilled, Listener
from agents.job_queue.lease import Interrupted, Lease
from agents.job_queue.models import Superseded
from agents.runs import lifecycle
from agents.runs.live.options import AGENT_IDLE_TIMEOUT
from agents.runs.live.services import keep_within_limits
from agents.runs.models import Run
from agents.runs.services import queue_waking
from tasks.lib.errors import Refused

LISTEN_SECONDS = 0.2
LOOK_SECONDS, QUIET_LOOK_SECONDS = 1, 5
# The updates with which an agent begins a turn of its own.
WORK = ("agent_message_chunk", "agent_thought_chunk", "tool_call")
# Each means only that this agent is done for. Its session's next run starts another, and reports any fault.
ENDINGS = (Interrupted, Superseded, Refused, RemoteError, GuardKilled, OperationalError)


class Standby(Listener):
    def __init__(self, agent: OpenAgent) -> None:
        assert agent.row
        assert agent.doorbell
        self.agent, self.row, self.doorbell = agent, agent.row, agent.doorbell
        self.lease = Lease(self.row)
        self._profile = agent.client.harness.profile
        # The run that its waking has queued.
        self._waking: Run | None = None
        agent.client.listener = self

    @property
    def tick_seconds(self) -> float:
        return 0 if self.row.idle_since else super().tick_seconds

    def next_run(self) -> Run | None:
        """Wait for the session's next run, and claim it. Return None when the agent should end."""
        with contextlib.suppress(*ENDINGS), self.lease:
            if not self.row.idle_since:  # It was started ahead of its prompt.
                self.agent.open_session(self.row.session)
                self.agent.rest()
            keep_within_limits()
            return self._wait()
        return None

    def on_notification(self, method: str, params: object) -> None:
        update = dig(params, "update")
        self._profile.note_activity(method, params, self.agent.activity)
        is_work = text_at(update, "sessionUpdate") in WORK and isinstance(update, dict)
        if self.row.run_id and is_work and not self._profile.intercept(update):
            self.agent.unheard.append((None, method, params))

    def on_request(self, request_id: object, method: str, params: object) -> bool:
        if self.row.run_id:
            self.agent.unheard.append((request_id, method, params))
        return bool(self.row.run_id)

    def tick(self) -> None:
        self.lease.require_held()
        if self.lease.interrupt:
            raise Interrupted

    def _wait(self) -> Run | None:
        has_rung, look_at = True, 0.0
        while True:
            if is_due := time.monotonic() >= look_at:
                is_busy = self.agent.commands or self.row.is_waiting or self.agent.unheard
                look_at = time.monotonic() + (LOOK_SECONDS if is_busy else QUIET_LOOK_SECONDS)
            if has_rung or is_due:
                if not self.row.this_attempt().filter(interrupt="").exists():
                    return None
                if run := self._claim():
                    return run
            self._listen()
            self.tick()
            if self.agent.confined and self.agent.confined.has_left_branch():
                return None
            if is_due and not has_rung and not self._look():
                return None
            has_rung = self.doorbell.wait(LISTEN_SECONDS)

    def _claim(self) -> Run | None:
        offered = Run.objects.queued().filter(session=self.row.session_id).exclude(offered_at=None)
        found = offered.values_list("pk", "attempt").first()
        return lifecycle.claim(*found, self.row) if found else None

    def _listen(self) -> None:
        """Hear the agent until it begins a turn. The rest stays unread, and so unanswered, until that has its run."""
        while not self.agent.unheard and self.agent.client.hear():
            self.tick()
        if self.agent.unheard and not self._waking and self.row.run:
            self._waking = queue_waking(self.row.run, self.agent.activity.news)

    def _look(self) -> bool:
        """Bring the row up to date, and return whether the agent should stay."""
        assert self.row.idle_since
        if self._waking:  # A person may have stopped it.
            return Run.objects.active().filter(pk=self._waking.pk).exists()
        memory = self.row.memory
        self.agent.look()
        if self.row.memory > memory:
            keep_within_limits()
        return self.row.is_waiting or (timezone.now() - self.row.idle_since).total_seconds() < AGENT_IDLE_TIMEOUT.get()
