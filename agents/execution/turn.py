"""Plays one turn with a live agent: sends the prompt, and records what comes back."""

import time

from django.utils.translation import gettext as _

from agents.acp import offers
from agents.acp.connection import QUOTA_EXCEEDED, RemoteError
from agents.acp.limits import Limit, limit_in, moment
from agents.acp.payloads import block_text, dicts_at, dig, text_at
from agents.confinement.hidden import name_what_is_hidden
from agents.confinement.launcher import Confined
from agents.confinement.sandboxes import sandbox_of_run
from agents.execution.agent_environment import own_mcp_server, run_environment
from agents.execution.meter import Meter
from agents.execution.permissions import CANCELLED, Permissions
from agents.execution.prompts import COMMAND, is_command, prompt_text
from agents.harnesses.client import Client, Listener
from agents.harnesses.models import Harness
from agents.harnesses.offers import remember_offers
from agents.job_queue.lease import Interrupted, Lease
from agents.options import JOB_TIMEOUT, RUN_MCP, SILENCE_TIMEOUT
from agents.runs.attachments import attachment_blocks
from agents.runs.models import Run, RunEvent
from agents.runs.sessions.models import Session
from agents.runs.transcript import Transcript
from agents.sandbox.allowances import Allowance
from tasks.lib.json_types import JsonObject
from tasks.lib.text import clip

Type = RunEvent.Type

FLUSH_SECONDS = 0.05
# A hundred agents that think must not keep their workers busy.
PAUSED_SECONDS = 10
QUIET_TICK_SECONDS = 0.2
ANSWER_SECONDS = 0.1
CANCEL_SECONDS = 1.5
# An agent is left to wait out a limit by itself for this long.
PATIENCE_SECONDS = 10
# Steering waits this long for an agent to take in the prompt before, which would else be lost.
STEER_SECONDS = 3
MOST_NEEDS = 10
CHUNKS = {"agent_message_chunk": Type.MESSAGE, "agent_thought_chunk": Type.THOUGHT}


class Limited(Exception):
    def __init__(self, limit: Limit) -> None:
        self.limit = limit


class OverBudget(Exception):
    pass


class Turn(Listener):
    def __init__(self, run: Run, harness: Harness, lease: Lease, transcript: Transcript) -> None:
        self.run, self.lease, self.transcript = run, lease, transcript
        self.has_worked = self._is_command = False
        self._silence_limit, self._time_limit = SILENCE_TIMEOUT.get(), run.time_limit or JOB_TIMEOUT.get()
        self._heard_at = self._ticked_at = time.monotonic()
        self._flushed_at = self._looked_at = self._seconds_worked = 0.0
        self._prompted_at: float | None = None
        self._limited_at: float | None = None
        self._cancelled_at: float | None = None
        # Why we are ending the turn early. It is raised once the agent has had a moment to stop.
        self._ending: Exception | None = None
        self._needs: list[Allowance] = []
        self.sandbox = sandbox = sandbox_of_run(run, harness)
        env = run_environment(run, harness, sandbox.hides_home)
        self.client = Client(harness, run.session.cwd, not run.writes, env, run.process_mark, sandbox)
        self.client.listener, self.profile = self, self.client.profile
        self.permissions = Permissions(run, self.client, transcript)
        self.client.mcp_servers = [own_mcp_server(env)] if run.writes and RUN_MCP.get() else []
        self.meter = Meter(run, self.profile, transcript)

    def play(self) -> str:
        """Send the prompt, record the agent's work until the turn ends, and return its stop reason."""
        self.run.sandbox = str(self.sandbox.choice)
        self.run.this_attempt().update(sandbox=self.run.sandbox)
        try:
            self.client.initialize()
            stop_reason = self._prompt(has_history=self._open_session())
        except RemoteError as error:
            raise self._ending or self._limited_by(error) or self.client.explain(error) from None
        if self._cancelled_at and self._ending:  # opencode may call a cancelled turn an ordinary end.
            raise self._ending
        if self.profile.failure:
            cause = clip(" ".join(self.profile.failure.split()), 1000)
            if limit := limit_in(cause):
                raise Limited(limit)
            raise self.client.failure(_("%(name)s reported an error: %(cause)s"), cause=cause)
        if stop_reason == "end_turn" and not self.has_worked and not self._is_command:
            raise self.client.failure(
                _("%(name)s ended its turn without a word; check its login and model, then retry.")
            )
        return stop_reason

    def on_request(self, request_id: object, method: str, params: object) -> bool:
        self._heard_at = time.monotonic()
        if method != "session/request_permission":
            return False
        if self._ending:
            self.client.connection.respond(request_id, CANCELLED)
        else:
            self.has_worked = True
            self.permissions.consider(request_id, params)
        return True

    def on_notification(self, method: str, params: object) -> None:
        self._heard_at = time.monotonic()
        update = dig(params, "update")
        if not self._prompted_at:  # A replay of turns that are already stored.
            return
        if method == "$/cancel_request":
            self.permissions.withdraw(_("the agent took the question back"), dig(params, "requestId"))
        elif method != "session/update":
            self.profile.overhear(method, params)
        elif isinstance(update, dict) and not self.profile.intercept(update):
            self._record(text_at(update, "sessionUpdate"), update)
        self.meter.collect()

    @property
    def tick_seconds(self) -> float:
        is_busy = self.transcript.has_unstored or self._ending or self.permissions.waiting or not self._prompted_at
        return super().tick_seconds if is_busy else QUIET_TICK_SECONDS

    def tick(self) -> None:
        now = time.monotonic()
        self.lease.require_held()
        if now - self._ticked_at > PAUSED_SECONDS:  # We stood still, as for a locked database, and could hear nothing.
            self._heard_at = self._ticked_at = now
        if now - self._flushed_at >= FLUSH_SECONDS and self.transcript.flush():
            self._flushed_at = time.monotonic()
        self._ending = self._ending or self._reason_to_end(now)
        if self._ending:
            self._wind_down(self._ending, now)
        elif not self.permissions.waiting:
            self._seconds_worked += now - self._ticked_at
        elif now - self._looked_at >= ANSWER_SECONDS:
            self._looked_at = self._heard_at = now
            self.permissions.collect_answers()
        self._ticked_at = now

    def _reason_to_end(self, now: float) -> Exception | None:
        has_prompt = self.has_worked or (self._prompted_at and now - self._prompted_at > STEER_SECONDS)
        if self.lease.interrupt and (has_prompt or self.lease.interrupt != Run.Interrupt.STEER):
            return Interrupted()
        self._limited_at = (self._limited_at or now) if self.profile.limit else None
        if (limit := self.profile.limit) and self._limited_at:
            still_to_wait = max((limit.resets_at or 0) - time.time(), 0)
            return Limited(limit) if now - self._limited_at + still_to_wait > PATIENCE_SECONDS else None
        is_silent = now - self._heard_at > self._silence_limit and not self.permissions.waiting
        if is_silent and not self.transcript.has_running_tool:
            return self.client.failure(
                _("%(name)s said nothing for %(seconds)s seconds; retry, or raise the silence limit in Settings."),
                seconds=self._silence_limit,
            )
        if self._time_limit and self._seconds_worked > self._time_limit:
            return self.client.failure(
                _("%(name)s reached the step’s time limit of %(seconds)s seconds.")
                if self.run.time_limit
                else _("%(name)s reached the time limit of %(seconds)s seconds; retry, or raise it in Settings."),
                seconds=self._time_limit,
            )
        return None

    def _wind_down(self, ending: Exception, now: float) -> None:
        if not self._prompted_at or (self._cancelled_at and now - self._cancelled_at > CANCEL_SECONDS):
            raise ending
        if not self._cancelled_at:
            self._cancelled_at = now
            self.client.connection.notify("session/cancel", {"sessionId": self.client.session_id})
            self.permissions.withdraw(_("the agent that asked has stopped"))

    def _limited_by(self, error: RemoteError) -> Limited | None:
        resets_at = moment(text_at(error.data, "resetsAt"))
        if error.code == QUOTA_EXCEEDED and resets_at:
            return Limited(Limit(str(error), resets_at))
        limit = limit_in(f"{error} {text_at(error.data, 'details')}".strip(), resets_at)
        if not limit and (error.code == 429 or text_at(error.data, "errorKind") == "rate_limit"):
            limit = Limit(str(error), resets_at)
        return Limited(limit) if limit else None

    def _open_session(self) -> bool:
        """Reopen or create the ACP session, and select its mode and model. Return whether it has the earlier turns."""
        run, session = self.run, self.run.session
        has_history = bool(session.external_id) and self.client.reopen_session(session.external_id)
        if not has_history:
            if session.is_attached:
                raise self.client.failure(
                    _("%(name)s could not reopen the session %(id)s; check its id, agent and folder."),
                    id=session.external_id,
                )
            if session.external_id:
                self.transcript.add(Type.WARNING, _("The agent could not reopen its session, so it starts a new one."))
            self.client.new_session()
        found = {kind: offers.current(self.client.session, kind) for kind in ("mode", "model")}
        session.defaults = (has_history and session.defaults) or dict(found)
        for kind, picked in (("mode", run.mode or self.client.launch.mode), ("model", run.model)):
            # Some agents keep what an earlier run picked.
            is_left_over = found[kind] != session.defaults[kind] and session.runs.exclude(**{kind: ""}).exists()
            if value := picked or (session.defaults[kind] if is_left_over else ""):
                self.client.select(kind, value)
                found[kind] = value
        run.model_used = found["model"]
        return has_history

    def _prompt(self, has_history: bool) -> str:
        run = self.run
        if COMMAND.match(run.prompt) and self.client.commands is None:
            self.client.settle(0.5)  # Their list follows the session's opening.
        self._is_command = is_command(run.prompt, self.client.commands or self.client.harness.offers.get("commands"))
        text = run.prompt.lstrip() if self._is_command else prompt_text(run, self.profile, has_history)
        takes_images = bool(dig(self.client.capabilities, "promptCapabilities", "image"))
        blocks = [{"type": "text", "text": text}, *attachment_blocks(run, takes_images)]
        if run.this_attempt().update(was_prompted=True, was_briefed=run.was_briefed, model_used=run.model_used):
            Session.objects.filter(pk=run.session_id).update(
                external_id=self.client.session_id, defaults=run.session.defaults
            )
        name_what_is_hidden(run, self.client, self.transcript)
        self.meter.begin(has_history)
        self._prompted_at = self._heard_at = time.monotonic()
        answer = None
        try:
            answer = self.client.call(
                "session/prompt", {"sessionId": self.client.session_id, "prompt": blocks}, seconds=None
            )
        finally:
            if answer or not self.has_worked:
                self.meter.end(answer, self.has_worked)
            if run.writes:  # A summary's agent has fewer modes and commands.
                remember_offers(self.client, is_new_session=not has_history)
        return text_at(answer, "stopReason")

    def _note_needs(self, update: JsonObject) -> None:
        """Say what the sandbox kept from a tool, and offer to allow it."""
        if not isinstance(self.client.agent, Confined) or not self.sandbox.asker:
            return
        call = self.transcript.tool_call(text_at(update, "toolCallId")) or {}
        needs = self.client.agent.needs(call.get("output", ""), has_failed=False)
        for each in [each for each in needs if each not in self._needs][: MOST_NEEDS - len(self._needs)]:
            self._needs.append(each)
            self.transcript.add(Type.WARNING, each.as_refused)
            self.sandbox.asker.ask_for_all([each])

    def _record(self, kind: str, update: JsonObject) -> None:
        if kind in (*CHUNKS, "tool_call"):
            self.has_worked, self.profile.limit = True, None
            if self.meter.is_over_budget:  # Only now: the report that crossed it may have been the turn's last.
                self._ending = self._ending or OverBudget()
        if kind in CHUNKS:
            self.transcript.add_text(CHUNKS[kind], block_text(update.get("content")))
        elif kind in ("tool_call", "tool_call_update"):
            self.has_worked = True
            if self._cancelled_at and update.get("status") in ("completed", "failed"):
                update["status"] = "interrupted"  # opencode calls a command that it killed completed.
            self.transcript.add_tool_update(update)
            if update.get("status") in ("completed", "failed"):
                self._note_needs(update)
        elif kind == "plan":
            steps = dicts_at(update, "entries")
            self.transcript.set_plan([{key: text_at(step, key) for key in ("content", "status")} for step in steps])
        elif kind == "usage_update":
            self.meter.read_update(update)
        elif kind == "notice":
            words = " ".join(filter(None, (text_at(update, key) for key in ("title", "description", "message"))))
            self.transcript.add(Type.INFO if update.get("severity") == "info" else Type.WARNING, clip(words, 2000))
