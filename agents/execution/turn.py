"""Plays one turn with a live agent: sends the prompt, and records what comes back."""

import time
from collections.abc import Callable

from django.db import transaction
from django.utils.translation import gettext as _

from agents.acp.connection import RemoteError
from agents.acp.limits import Limit, limit_in, limit_of
from agents.acp.payloads import block_text, dicts_at, dig, text_at
from agents.confinement.hidden import name_what_is_hidden
from agents.execution import elicitations
from agents.execution.meter import Meter
from agents.execution.open_agent import OpenAgent, StartPlan
from agents.execution.permissions import CANCELLED, Permissions
from agents.execution.prompts import COMMAND, is_command, prompt_text
from agents.execution.resources import resource_blocks
from agents.execution.session_options import select_options
from agents.harnesses.client import Listener
from agents.harnesses.offers import remember_offers
from agents.job_queue.lease import Interrupted, Lease
from agents.options import JOB_TIMEOUT, SILENCE_TIMEOUT
from agents.runs.attachments import attachment_blocks
from agents.runs.models import Run, RunEvent
from agents.runs.sessions.models import Session
from agents.runs.transcript import Transcript
from agents.sandbox.allowances import Allowance
from tasks.lib.json_types import JsonObject
from tasks.lib.text import clip

Type = RunEvent.Type

# Output is stored at once, unless that would take more than this share of the time; and then at this interval.
FLUSH_SHARE, FLUSH_SECONDS = 1 / 8, 0.05
# A hundred agents that think must not keep their workers busy.
PAUSED_SECONDS = 10
QUIET_TICK_SECONDS = 0.2
ANSWER_SECONDS = 0.1
CANCEL_SECONDS = 1.5
# An agent is left to wait out a limit by itself for this long.
PATIENCE_SECONDS = 10
# Steering waits this long for an agent to take in the prompt before, which would else be lost.
STEER_SECONDS = 3
COMMANDS_SECONDS = 2
# A turn that an agent began by itself has no answer to end it, so it ends with this long a silence.
WAKING_SILENCE_SECONDS = 2
MOST_NEEDS = 10
# A shorter command, such as `ls`, is also found in the scripts that agents put around others.
SHORTEST_NAME = 8
CHUNKS = {"agent_message_chunk": Type.MESSAGE, "agent_thought_chunk": Type.THOUGHT}


class Limited(Exception):
    def __init__(self, limit: Limit) -> None:
        self.limit = limit


class OverBudget(Exception):
    pass


class Turn(Listener):
    def __init__(self, run: Run, agent: OpenAgent, plan: StartPlan, lease: Lease, transcript: Transcript) -> None:
        self.run, self.agent, self.lease, self.transcript = run, agent, lease, transcript
        self.has_worked = self._is_command = False
        self._silence_limit, self._time_limit = SILENCE_TIMEOUT.get(), run.time_limit or JOB_TIMEOUT.get()
        self._heard_at = self._ticked_at = time.monotonic()
        self._flush_at = self._looked_at = self._seconds_worked = 0.0
        self._prompted_at: float | None = None
        self._limited_at: float | None = None
        self._cancelled_at: float | None = None
        # Why we are ending the turn early. It is raised once the agent has had a moment to stop.
        self._ending: Exception | None = None
        self._needs: list[Allowance] = []
        # Whether the agent is fit for another turn.
        self.may_stay = False
        self._was_cut_in_a_tool = False
        self._commands_at = time.monotonic()
        self.sandbox, self.client = plan.sandbox, agent.client
        self.client.listener = self
        self.profile = self.client.profile = plan.harness.profile
        self.permissions = Permissions(run, self.client, transcript)
        self.elicitations = elicitations.Elicitations(run, self.client.connection, transcript)
        self.meter = Meter(run, self.profile, transcript)

    @property
    def asks_before_writing(self) -> bool:
        return self.profile.asks_first and self.profile.asks_in(self.run.mode or self.client.launch.mode)

    def play(self, meanwhile: Callable[[], None]) -> str:
        """Send the prompt, record the agent's work until the turn ends, and return its stop reason.

        `meanwhile` is called once the prompt is on its way, and before the agent gets any answer.
        """
        self.run.sandbox = str(self.sandbox.choice)
        try:
            if self.run.is_waking and self.agent.unheard:
                stop_reason = self._follow_waking(meanwhile)
            else:
                stop_reason = self._prompt(self._open_session(), meanwhile)
        except RemoteError as error:
            raise self._ending or self._limited_by(error) or self.client.explain(error) from None
        if self._cancelled_at and self._ending:  # opencode may call a cancelled turn an ordinary end.
            # Only ending the agent is sure to end a command that was under way.
            self.may_stay = self.lease.interrupt == Run.Interrupt.STEER and not self._was_cut_in_a_tool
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
        self.may_stay = True
        return stop_reason

    def on_request(self, request_id: object, method: str, params: object) -> bool:
        self._heard_at = time.monotonic()
        if method == elicitations.METHOD and not self._ending:
            self.elicitations.consider(request_id, params)
            return True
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
        self.profile.note_activity(method, params, self.agent.activity)
        if not self._prompted_at:  # A replay of turns that are already stored.
            return
        if method == "$/cancel_request":
            self.permissions.withdraw(_("the agent took the question back"), dig(params, "requestId"))
            self.elicitations.withdraw(_("the agent took the question back"), dig(params, "requestId"))
        elif method != "session/update":
            self.profile.overhear(method, params)
        elif isinstance(update, dict) and not self.profile.intercept(update):
            self._record(text_at(update, "sessionUpdate"), update)
        self.meter.collect()

    def on_progress(self, words: str) -> None:
        self.transcript.add(Type.INFO, words)

    @property
    def _is_waiting(self) -> bool:
        return bool(self.permissions.waiting or self.elicitations.waiting)

    @property
    def tick_seconds(self) -> float:
        if self.transcript.has_unstored:
            return max(self._flush_at - time.monotonic(), 0)
        is_busy = self._ending or self._is_waiting or not self._prompted_at
        return super().tick_seconds if is_busy else QUIET_TICK_SECONDS

    def tick(self) -> None:
        now = time.monotonic()
        self.lease.require_held()
        if now - self._ticked_at > PAUSED_SECONDS:  # We stood still, as for a locked database, and could hear nothing.
            self._heard_at = self._ticked_at = now
        if now >= self._flush_at and self.transcript.flush():
            self._flush_at = (done_at := time.monotonic()) + min((done_at - now) / FLUSH_SHARE, FLUSH_SECONDS)
        self._ending = self._ending or self._reason_to_end(now)
        if self._ending:
            self._wind_down(self._ending, now)
        elif not self._is_waiting:
            self._seconds_worked += now - self._ticked_at
        elif now - self._looked_at >= ANSWER_SECONDS:
            self._looked_at = self._heard_at = now
            self.permissions.collect_answers()
            self.elicitations.collect_answers()
        if self.agent.commands and now - self._commands_at >= COMMANDS_SECONDS:
            self._commands_at = now
            self.agent.drop_ended_commands()
        self._ticked_at = now

    def _reason_to_end(self, now: float) -> Exception | None:
        has_prompt = self.has_worked or (self._prompted_at and now - self._prompted_at > STEER_SECONDS)
        if self.lease.interrupt and (has_prompt or self.lease.interrupt != Run.Interrupt.STEER):
            return Interrupted()
        self._limited_at = (self._limited_at or now) if self.profile.limit else None
        if (limit := self.profile.limit) and self._limited_at:
            still_to_wait = max((limit.resets_at or 0) - time.time(), 0)
            return Limited(limit) if now - self._limited_at + still_to_wait > PATIENCE_SECONDS else None
        is_silent = now - self._heard_at > self._silence_limit and not self._is_waiting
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
            self._cancelled_at, self._was_cut_in_a_tool = now, self.transcript.has_running_tool
            self.client.connection.notify("session/cancel", {"sessionId": self.client.session_id})
            self.permissions.withdraw(_("the agent that asked has stopped"))
            self.elicitations.withdraw(_("the agent that asked has stopped"))

    def _limited_by(self, error: RemoteError) -> Limited | None:
        return Limited(limit) if (limit := limit_of(error)) else None

    def _open_session(self) -> bool:
        """Reopen or create the ACP session, and select its mode and model. Return whether it has the earlier turns."""
        run, session = self.run, self.run.session
        if not self.client.session_id:
            run.this_attempt().update(sandbox=run.sandbox)
            self.agent.open_session(session)
        has_history, found = self.agent.has_history, self.agent.selected
        if session.external_id and not has_history:
            self.transcript.add(Type.WARNING, _("The agent could not reopen its session, so it starts a new one."))
        session.defaults = (has_history and session.defaults) or dict(found)
        for kind, picked in (("mode", run.mode or self.client.launch.mode), ("model", run.model)):
            # Some agents keep what an earlier run picked.
            is_left_over = found[kind] != session.defaults[kind] and session.runs.exclude(**{kind: ""}).exists()
            value = picked or (session.defaults[kind] if is_left_over else "")
            # An agent can change its own mode, and one that has just started may misreport either.
            if value and (kind == "mode" or value != found[kind] or not self.agent.turns):
                self.client.select(kind, value)
                found[kind] = value
        run.model_used = found["model"]
        select_options(self.client, run, self.transcript)
        return has_history

    def _prompt(self, has_history: bool, meanwhile: Callable[[], None]) -> str:
        run = self.run
        if COMMAND.match(run.prompt) and self.client.commands is None:
            self.client.settle(0.5)  # Their list follows the session's opening.
        self._is_command = is_command(run.prompt, self.client.commands or self.client.harness.offers.get("commands"))
        text = run.prompt.lstrip() if self._is_command else prompt_text(run, self.profile, has_history)
        takes = dig(self.client.capabilities, "promptCapabilities")
        blocks = [
            {"type": "text", "text": text},
            *resource_blocks(run, takes_embedded=bool(dig(takes, "embeddedContext"))),
            *attachment_blocks(run, takes_images=bool(dig(takes, "image"))),
        ]
        self._begin(has_history)
        request_id = self.client.connection.request(
            "session/prompt", {"sessionId": self.client.session_id, "prompt": blocks}
        )
        answer = None
        try:
            self._catch_up(meanwhile)
            answer = self.client.answer_to(request_id)
        finally:
            self.elicitations.leave_open()
            if answer or not self.has_worked:
                self.meter.end(answer, self.has_worked)
            if run.writes:  # A summary's agent has fewer modes and commands.
                remember_offers(self.client, is_new_session=not has_history)
        return text_at(answer, "stopReason")

    def _follow_waking(self, meanwhile: Callable[[], None]) -> str:
        """Record a turn that the agent has begun by itself."""
        self.run.model_used = self.agent.selected["model"]
        self._begin(has_history=True)
        self._catch_up(meanwhile)
        while self._is_awake():
            self.client.hear()
            self.tick()
        self.elicitations.leave_open()
        self.meter.end(None, self.has_worked)
        return "end_turn"

    def _is_awake(self) -> bool:
        if self.agent.activity.is_working is not None:
            return self.agent.activity.is_working
        is_busy = self.transcript.has_running_tool or self._is_waiting
        return is_busy or time.monotonic() - self._heard_at < WAKING_SILENCE_SECONDS

    @transaction.atomic
    def _begin(self, has_history: bool) -> None:
        run = self.run
        facts = {"was_briefed": run.was_briefed, "model_used": run.model_used, "sandbox": run.sandbox}
        if run.this_attempt().update(was_prompted=True, **facts):
            Session.objects.filter(pk=run.session_id).update(
                external_id=self.client.session_id, defaults=run.session.defaults
            )
        self.meter.begin(has_history)
        self.agent.begin_turn()

    def _catch_up(self, meanwhile: Callable[[], None]) -> None:
        """Do what could wait until the prompt was sent, and then hear what the agent said before this turn."""
        meanwhile()
        if self.agent.turns == 1:
            name_what_is_hidden(self.run, self.client, self.transcript)
        self._prompted_at = self._heard_at = self._ticked_at = time.monotonic()
        unheard, self.agent.unheard = self.agent.unheard, []
        for request_id, method, params in unheard:
            if request_id is None:
                self.on_notification(method, params)
            elif not self.on_request(request_id, method, params):
                self.client.connection.decline(request_id)

    def _note_needs(self, update: JsonObject) -> None:
        """Say what the sandbox kept from a tool, and offer to allow it."""
        if not self.agent.confined or not self.sandbox.asker:
            return
        call = self.transcript.tool_call(text_at(update, "toolCallId")) or {}
        needs = self.agent.confined.needs(call.get("output", ""), has_failed=False)
        for each in [each for each in needs if each not in self._needs][: MOST_NEEDS - len(self._needs)]:
            self._needs.append(each)
            self.transcript.add(Type.WARNING, each.as_refused)
            self.sandbox.asker.ask_for_all([each])

    def _record(self, kind: str, update: JsonObject) -> None:
        if text_at(update, "toolCallId") in self.agent.left_calls:
            return
        if kind in (*CHUNKS, "tool_call"):
            self.has_worked, self.profile.limit = True, None
            if self.meter.is_over_budget:  # Only now: the report that crossed it may have been the turn's last.
                self._ending = self._ending or OverBudget()
        if kind in CHUNKS:
            self.transcript.add_text(CHUNKS[kind], block_text(update.get("content")), text_at(update, "messageId"))
        elif kind in ("tool_call", "tool_call_update"):
            self.has_worked = True
            if self._cancelled_at and update.get("status") in ("completed", "failed"):
                update["status"] = "interrupted"  # opencode calls a command that it killed completed.
            if len(command := self.transcript.add_tool_update(update).get("command", "")) > SHORTEST_NAME:
                self.agent.written.add(command)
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
