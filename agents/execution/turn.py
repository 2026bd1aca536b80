"""One prompt turn with a live agent."""

import os
import time
from typing import Any

from django.utils.translation import gettext as _

from agents.acp.client import Client
from agents.acp.connection import RemoteError
from agents.acp.payloads import block_text, clip, count_at, dicts_at, dig, text_at
from agents.execution.agent_environment import run_environment
from agents.execution.lease import Interrupted, Lease
from agents.execution.permissions import CANCELLED, Permissions
from agents.models import Harness, Run, RunEvent, Session
from agents.options import JOB_TIMEOUT, SILENCE_TIMEOUT
from agents.runs.brief import with_brief
from agents.runs.transcript import Transcript

Type = RunEvent.Type

FLUSH_SECONDS = 0.05
ANSWER_SECONDS = 0.1
CANCEL_SECONDS = 1.5
CHUNKS = {"agent_message_chunk": Type.MESSAGE, "agent_thought_chunk": Type.THOUGHT}
CARRY_ON = (
    "You were interrupted while working on the request below. Look at what is already done, "
    "then finish it without repeating that.\n\n"
)


class Turn(Client):
    def __init__(self, run: Run, harness: Harness, lease: Lease, transcript: Transcript) -> None:
        self.run, self.lease, self.transcript = run, lease, transcript
        self.permissions = Permissions(run, self, transcript)
        self._silence_limit, self._time_limit = SILENCE_TIMEOUT.get(), JOB_TIMEOUT.get()
        self._is_prompted = self._has_answered = False
        self._began_at = self._heard_at = time.monotonic()
        self._flushed_at = self._looked_at = 0.0
        self._cancelled_at: float | None = None
        env = run_environment(run, harness.env.get("PATH") or os.environ.get("PATH", os.defpath))
        super().__init__(harness, run.session.cwd, not run.writes, env, run.process_mark)

    def play(self) -> str:
        """Returns the agent's stop reason."""
        try:
            self.initialize()
            has_history = self._open_session()
            if self.launch.mode:
                self.set_mode(self.launch.mode)
            if self.run.model:
                self.set_model(self.run.model)
            answer = self._prompt(has_history)
        except RemoteError as error:
            raise self.explain(error) from None
        if self.profile.failure:
            cause = clip(" ".join(self.profile.failure.split()), 1000)
            raise self.failure(_("%(name)s reported an error: %(cause)s"), cause=cause)
        stop_reason = text_at(answer, "stopReason")
        if stop_reason == "end_turn" and not self._has_answered and not self.run.prompt.startswith("/"):
            raise self.failure(_("%(name)s ended its turn without a word; check its login and model, then retry."))
        return stop_reason

    def on_request(self, request_id: Any, method: str, params: Any) -> None:
        self._heard_at = time.monotonic()
        if method != "session/request_permission":
            super().on_request(request_id, method, params)
        elif self._cancelled_at:
            self.connection.respond(request_id, CANCELLED)
        else:
            self._has_answered = True
            self.permissions.consider(request_id, params)

    def on_notification(self, method: str, params: Any) -> None:
        self._heard_at = time.monotonic()
        if method == "$/cancel_request":
            self.permissions.withdraw(_("the agent took the question back"), dig(params, "requestId"))
        update = dig(params, "update") if method == "session/update" else None
        # What comes before the prompt is a replay of turns that are already stored.
        if isinstance(update, dict) and self._is_prompted and not self.profile.intercept(update):
            self._record(text_at(update, "sessionUpdate"), update)

    def tick(self) -> None:
        now = time.monotonic()
        self.lease.require_held()
        if now - self._flushed_at >= FLUSH_SECONDS and self.transcript.flush():
            self._flushed_at = time.monotonic()
        if self.lease.interrupt:
            self._wind_down(now)
        elif self.permissions.waiting:
            self._heard_at = now
            if now - self._looked_at >= ANSWER_SECONDS:
                self._looked_at = now
                self.permissions.collect_answers()
        elif now - self._heard_at > self._silence_limit and not self.transcript.has_running_tool:
            raise self.failure(
                _("%(name)s said nothing for %(seconds)s seconds; retry, or raise the silence limit in Settings."),
                seconds=self._silence_limit,
            )
        if self._time_limit and now - self._began_at > self._time_limit:
            raise self.failure(
                _("%(name)s reached the time limit of %(seconds)s seconds; retry, or raise it in Settings."),
                seconds=self._time_limit,
            )

    def _open_session(self) -> bool:
        session = self.run.session
        if session.external_id and self.reopen_session(session.external_id):
            return True
        if session.external_id:
            self.transcript.add(Type.WARNING, _("The agent could not reopen its session, so it starts a new one."))
        self.new_session()
        return False

    def _prompt(self, has_history: bool) -> Any:
        run = self.run
        text = CARRY_ON + run.prompt if run.was_prompted and run.writes else run.prompt
        # An agent that was cut off may not have saved its first prompt.
        is_briefed = has_history and run.session.runs.filter(status=Run.Status.SUCCEEDED).exists()
        if run.task and run.kind == Run.Kind.CHAT and not is_briefed:
            text = with_brief(text, run.task)
        if run.this_attempt().update(was_prompted=True):
            Session.objects.filter(pk=run.session_id).update(external_id=self.session_id)
        self._is_prompted, self._heard_at = True, time.monotonic()
        prompt = [{"type": "text", "text": text}]
        return self.call("session/prompt", {"sessionId": self.session_id, "prompt": prompt}, seconds=None)

    def _record(self, kind: str, update: dict[str, Any]) -> None:
        if kind in CHUNKS:
            self._has_answered = True
            self.transcript.add_text(CHUNKS[kind], block_text(update.get("content")))
        elif kind in ("tool_call", "tool_call_update"):
            self._has_answered = True
            self.transcript.add_tool_update(update)
        elif kind == "plan":
            steps = dicts_at(update, "entries")
            self.transcript.set_plan([{key: text_at(step, key) for key in ("content", "status")} for step in steps])
        elif kind == "usage_update":
            self.transcript.add(Type.USAGE, data=update, shown=False)
            self.transcript.note(context_used=count_at(update, "used"), context_size=count_at(update, "size"))
        elif kind == "notice":
            words = " ".join(filter(None, (text_at(update, key) for key in ("title", "description", "message"))))
            self.transcript.add(Type.INFO if update.get("severity") == "info" else Type.WARNING, clip(words, 2000))

    def _wind_down(self, now: float) -> None:
        if not self._is_prompted or (self._cancelled_at and now - self._cancelled_at > CANCEL_SECONDS):
            raise Interrupted
        if not self._cancelled_at:
            self._cancelled_at = now
            self.connection.notify("session/cancel", {"sessionId": self.session_id})
            self.permissions.withdraw(_("the agent that asked has stopped"))
