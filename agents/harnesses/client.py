"""The client's side of ACP v1: start an agent, open a session, and call it."""

import shlex
import time
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING

from django.utils.translation import gettext as _

from agents.acp import offers
from agents.acp.connection import AUTH_REQUIRED, AgentGone, Connection, Garbage, Message, Oversized, RemoteError
from agents.acp.payloads import dicts_at, dig, text_at
from agents.guard.command import Guarded
from agents.harnesses.environment import harness_environment
from agents.harnesses.models import Harness
from agents.toolchains.programs import with_interpreter
from tasks.lib.errors import Refused
from tasks.lib.json_types import Json
from tasks.lib.text import storable, without_colours

if TYPE_CHECKING:
    from agents.confinement.launcher import Sandbox

PROTOCOL_VERSION = 1
STARTUP_SECONDS = 300
# A slow start is first reported after this long, and then after twice as long each time.
PROGRESS_SECONDS = 8.0
SETTLE_SECONDS = 60
TICK_SECONDS = 0.025
# A banner before the first message is common. This many stray lines in a row is not ACP.
MAX_GARBAGE_LINES = 100


class AgentFailed(Refused):
    pass


class NotLoggedIn(AgentFailed):
    """The agent has no login. Its own output is not shown, since that would only hide the cause."""


class GuardKilled(Exception):
    """Something killed our own process around the agent, so this is a crash of ours and not the agent's."""


class Listener:
    """Hears what an agent sends besides its answers. This one ignores it all."""

    @property
    def tick_seconds(self) -> float:
        """How long a silent agent is listened to between two ticks."""
        return TICK_SECONDS

    def on_notification(self, method: str, params: object) -> None:
        pass

    def on_request(self, request_id: object, method: str, params: object) -> bool:
        """Return whether the request will be answered. Else it is declined."""
        return False

    def on_progress(self, words: str) -> None:
        """Hear that the agent is slow to start, and what it is at."""

    def tick(self) -> None:
        """Do the listener's own work after each message, and often in between. Raising ends the call."""


class Client:
    """A connection to one agent's process."""

    def __init__(
        self,
        harness: Harness,
        cwd: str,
        read_only: bool,
        env: dict[str, str],
        mark: str,
        sandbox: "Sandbox | None" = None,
        allows_everything: bool = False,
    ) -> None:
        if not harness.program:
            raise AgentFailed(harness.why_missing)
        self.harness, self.cwd, self.profile = harness, cwd, harness.profile
        self._is_home_hidden = bool(sandbox and sandbox.hides_home)
        usual = harness_environment(harness)
        env = env or usual
        self.launch = self.profile.launch(read_only, env, cwd)
        self.asking_mode, self._read_only, self._env = self.launch.mode, read_only, env
        if allows_everything and self.profile.free_mode:
            self.launch.mode = self.profile.free_mode
        elif sandbox and sandbox.hides_home and not sandbox.is_container and not read_only:
            self.profile.fit_sandbox(self.launch, env)
        try:
            is_container, start = sandbox and sandbox.is_container, sandbox.start if sandbox else Guarded
            program = [harness.program] if is_container else with_interpreter(harness.program, usual["PATH"])
            if variable := self.launch.command_variable:
                env = env | {variable: shlex.join([*program, *harness.args])}
            agent = start([*program, *harness.args, *self.launch.args], cwd, env | self.launch.env, mark)
        except OSError as error:
            raise AgentFailed(
                _("%(name)s could not be started in %(path)s: %(cause)s.")
                % {"name": harness, "path": cwd, "cause": error.strerror}
            ) from None
        self.agent, self.connection = agent, Connection(agent)
        self.capabilities: Json = {}
        self.mcp_servers: list[Message] = []
        self.session_id = ""
        # The answer that opened the session, which lists its models and modes.
        self.session: Json = {}
        # Its `configOptions` as they are now.
        self.config: Json = {}
        self.startup_seconds: float = STARTUP_SECONDS
        self._auth_methods: list[Message] = []
        self.commands: list[dict[str, str]] | None = None
        # The folders in which its commands may have left its shell, in this turn or an earlier one.
        self.shell_folders: set[Path] = set()
        self.listener = Listener()
        self._garbage: list[str] = []

    def call(self, method: str, params: Message) -> Json:
        """Send a request of the agent's start, report its progress while that is slow, and return its result."""
        began_at, next_report = time.monotonic(), PROGRESS_SECONDS

        def watch() -> None:
            nonlocal next_report
            if (waited := time.monotonic() - began_at) > self.startup_seconds:
                raise self._too_slow(method, self.startup_seconds)
            if waited > next_report:
                next_report = waited * 2
                self.listener.on_progress(self._progress(method, waited))

        return self.answer_to(self.connection.request(method, params), watch)

    def answer_to(self, request_id: int, watch: Callable[[], None] = lambda: None) -> Json:
        """Listen until the request is answered, and return its result. `watch` is called after each tick."""
        while True:
            message = self.hear()
            if "method" not in message and message.get("id") == request_id:
                if message.get("error"):
                    raise RemoteError(message["error"])
                self._note_config(message.get("result"))
                return message.get("result")
            self.listener.tick()
            watch()

    def settle(self, quiet_seconds: float) -> None:
        """Listen until the agent has said nothing for a moment."""
        heard_at = began_at = time.monotonic()
        while (now := time.monotonic()) - heard_at < quiet_seconds and now - began_at < SETTLE_SECONDS:
            if self.hear():
                heard_at = time.monotonic()
            self.listener.tick()

    def initialize(self) -> None:
        # Nobody attends a read-only run, so its agent is not invited to ask.
        questions: Message = {} if self._read_only else {"elicitation": {"form": {}}}
        answer = self.call(
            "initialize",
            {
                "protocolVersion": PROTOCOL_VERSION,
                # No `fs` or `terminal`: every agent does its own. With `notices`, warnings do not pose as replies.
                "clientCapabilities": {"session": {"notices": {}}, **questions},
                "clientInfo": {"name": "agentic", "version": version("agentic")},
            },
        )
        if (spoken := dig(answer, "protocolVersion")) != PROTOCOL_VERSION:
            raise self.failure(_("%(name)s speaks ACP version %(spoken)s; Agentic needs version 1."), spoken=spoken)
        self.capabilities, self._auth_methods = dig(answer, "agentCapabilities"), dicts_at(answer, "authMethods")

    def new_session(self) -> None:
        self.session = self._open("session/new")
        self.session_id = text_at(self.session, "sessionId")
        if not 0 < len(self.session_id) <= 255:
            raise self.failure(_("%(name)s opened no session; check that “%(command)s” speaks ACP."))

    def reopen_session(self, session_id: str) -> bool:
        """Resume or load an earlier session. Return False if the agent cannot, or no longer has it."""
        can_resume = dig(self.capabilities, "sessionCapabilities", "resume") is not None
        if not can_resume and not dig(self.capabilities, "loadSession"):
            return False
        try:
            method = "session/resume" if can_resume else "session/load"
            self.session = self._open(method, sessionId=session_id)
        except RemoteError as error:
            if error.code == AUTH_REQUIRED:
                raise
            return False
        self.session_id = session_id
        if self.profile.replays_late:
            self.settle(0.3)
        return True

    def select(self, kind: str, value: str) -> None:
        """Set the session's `model`, its `mode`, or another of its config options."""
        if (kind, value) == ("mode", "plan") and self.profile.plan_option:
            value = self.asking_mode
        option = offers.config_option(self.config, kind)
        try:
            if option and not (kind == "mode" and dig(self.session, "modes")):
                choice = {"configId": option.get("id"), "value": value}
                self.call("session/set_config_option", {"sessionId": self.session_id, **choice})
            else:
                self.call(f"session/set_{kind}", {"sessionId": self.session_id, f"{kind}Id": value})
        except RemoteError as error:
            if kind == "model":
                sentence = _("%(name)s did not take the model “%(value)s” (%(cause)s); pick another.")
            elif kind == offers.EFFORT:
                sentence = _("%(name)s did not take the effort “%(value)s” (%(cause)s); pick another.")
            else:
                sentence = _("%(name)s did not take the mode “%(value)s” (%(cause)s); pick another.")
            raise self.failure(sentence, value=value, cause=error.cause) from None

    def explain(self, error: RemoteError) -> AgentFailed:
        cause = error.cause
        if error.code not in (AUTH_REQUIRED, 401):
            return self.failure(_("%(name)s reported an error: %(cause)s"), cause=cause)
        if self.profile.login:
            sentence = _("%(name)s is not logged in (%(cause)s); run “%(login)s” in a terminal, then retry.")
        else:
            sentence = _("%(name)s is not logged in (%(cause)s); log in with its own command, then retry.")
        return NotLoggedIn(*self.failure(sentence, cause=cause.rstrip("."), login=self.profile.login).args)

    def failure(self, sentence: str, **values: object) -> AgentFailed:
        cause = sentence % {"name": self.harness, "command": self.harness.command_line, **values}
        if self._is_home_hidden and not (self.profile.files.state or self.harness.state_paths):
            cause += " " + _("Its sandbox hides your home; if it keeps files there, name them in its settings.")
        return AgentFailed(storable(cause))

    @property
    def last_output(self) -> str:
        """What the agent printed outside the protocol, for explaining a failure."""
        return storable(without_colours("\n".join([*self._garbage[-5:], self.connection.stderr]))).strip()

    def _open(self, method: str, **more: str) -> Json:
        """Open a session. If the agent wants a login first, and has a way that needs no choice, take that."""
        meta = {"_meta": self.launch.session_meta} if self.launch.session_meta else {}
        params = {"cwd": self.cwd, "mcpServers": self.mcp_servers, **meta, **more}
        try:
            return self.call(method, params)
        except RemoteError as error:
            # ACP forbids passing on a method of any other type, such as `terminal`.
            ways = [text_at(each, "id") for each in self._auth_methods if each.get("type") in (None, "agent")]
            if error.code != AUTH_REQUIRED or not (way := self.profile.auth_method(ways, self._env)):
                raise
        try:
            self.call("authenticate", {"methodId": way})
        except RemoteError as error:
            raise RemoteError({"code": AUTH_REQUIRED, "message": error.cause}) from None
        return self.call(method, params)

    def _note_config(self, payload: object) -> None:
        if options := dicts_at(payload, "configOptions"):
            self.config = {"configOptions": options}

    def _progress(self, method: str, seconds: float) -> str:
        sentence = {
            "initialize": _("%(name)s is still starting, after %(seconds)d seconds."),
            "authenticate": _("%(name)s is still logging in, after %(seconds)d seconds."),
        }.get(method) or _("%(name)s is still opening its session, after %(seconds)d seconds.")
        words = sentence % {"name": self.harness, "seconds": seconds}
        if last_line := self.last_output.rpartition("\n")[2]:
            words += " " + _("Its last output: %(line)s") % {"line": last_line}
        return words

    def _too_slow(self, method: str, seconds: float) -> AgentFailed:
        if method == "initialize" and not self.profile.program:
            sentence = _("%(name)s did not answer within %(seconds)s seconds; check that “%(command)s” speaks ACP.")
        else:
            sentence = _(
                "%(name)s had not started after %(seconds)s seconds. "
                "It may be waiting for the network, a login or an MCP server; retry."
            )
        return self.failure(sentence, seconds=seconds)

    def hear(self) -> Message:
        """Wait a moment for one message, pass it to the listener, and return it. Return {} if none came."""
        message = self._receive() or {}
        params = message.get("params")
        if dig(params, "sessionId") == self.session_id:
            self._note_config(dig(params, "update"))
        if "method" in message and "id" in message:
            if not self.listener.on_request(message["id"], message["method"], params):
                self.connection.decline(message["id"])
        elif dig(params, "update", "sessionUpdate") == "available_commands_update":
            self.commands = offers.commands(dig(params, "update"))
        elif "method" in message:
            self.listener.on_notification(message["method"], params)
        return message

    def _receive(self) -> Message | None:
        try:
            message = self.connection.receive(self.listener.tick_seconds)
        except Garbage as line:
            self._garbage.append(str(line))
            if len(self._garbage) < MAX_GARBAGE_LINES:
                return None
            raise self.failure(_("%(name)s prints text that is not ACP; check the command “%(command)s”.")) from None
        except Oversized:
            raise self.failure(_("%(name)s sent a message of more than 64 MB.")) from None
        except AgentGone:
            self.connection.agent.wait(1.5)
            code = self.connection.agent.exit_code
            if code is None:
                raise self.failure(_("%(name)s closed its output before it had finished; retry the run.")) from None
            if code < 0:
                raise GuardKilled from None
            raise self.failure(_("%(name)s exited with code %(code)s before it had finished."), code=code) from None
        if message:
            self._garbage.clear()
        return message
