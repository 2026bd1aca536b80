"""An agent's process on a worker, with its connection, sandbox and session. It may serve many turns."""

import time

from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from agents import signals
from agents.acp import offers
from agents.acp.activity import Activity
from agents.confinement.launcher import Confined
from agents.confinement.sandboxes import sandbox_of_run
from agents.execution.agent_environment import own_mcp_server, run_environment, token_of
from agents.guard.background import Tree, words_of
from agents.guard.command import is_alive
from agents.harnesses.client import Client
from agents.harnesses.models import Harness
from agents.job_queue.services import finish_job
from agents.monitor.models import SessionLog
from agents.options import RUN_MCP
from agents.rules.runs import allows_everything
from agents.runs.live.models import BackgroundCommand, LiveAgent
from agents.runs.live.options import BACKGROUND_WAIT
from agents.runs.models import Run
from agents.runs.sessions.models import Session
from tasks.lib.doorbell import Doorbell
from tasks.lib.masking import Mask
from tasks.lib.text import clip, storable
from tasks.services.timeline import record

MIB = 1024 * 1024
MOST_COMMANDS = 20
# An agent may still write to its log for this long after its turn.
LAST_WORDS_SECONDS = 5


class StartPlan:
    """How the agent of a run must be started. One that is up serves the run only if its own plan was the same."""

    def __init__(self, run: Run, harness: Harness) -> None:
        self.run, self.harness = run, harness
        self.sandbox = sandbox_of_run(run, harness)
        self.env = run_environment(run, harness, self.sandbox.hides_home)
        self.has_mcp = run.writes and RUN_MCP.get()
        # An agent asks nothing in its free mode, so no rule could refuse it there.
        self.is_free = bool(harness.profile.free_mode) and allows_everything(run)
        agent = (harness.program, harness.args, harness.state_paths, run.session.cwd, run.permissions, self.has_mcp)
        self.facts = (agent, self.is_free, self.env, self.sandbox.fixed_at_start())


class OpenAgent:
    """An agent that has been started. Without a `row` it ends with its first turn."""

    def __init__(self, plan: StartPlan, row: LiveAgent | None) -> None:
        run, self.plan, self.row = plan.run, plan, row
        self.token = token_of(row or run)
        env, mark = plan.env | {"AGENTIC_TOKEN": self.token}, (row or run).process_mark
        self.client = Client(plan.harness, run.session.cwd, not run.writes, env, mark, plan.sandbox, plan.is_free)
        self.client.mcp_servers = [own_mcp_server(env)] if plan.has_mcp else []
        self.confined = self.client.agent if isinstance(self.client.agent, Confined) else None
        self.doorbell = Doorbell(row.doorbell) if row else None
        # Whether it knows the session's earlier turns, and the `mode` and `model` that it is in.
        self.has_history = False
        self.selected: dict[str, str] = {}
        self.turns = 0
        self.activity = Activity()
        # What it sent after its last turn, as (request id or None, method, params), for the next turn to hear.
        self.unheard: list[tuple[object, str, object]] = []
        # The tool calls that earlier turns left running.
        self.left_calls: set[str] = set()
        # The commands of its last turn's tool calls, by which its background commands are named.
        self.written: set[str] = set()
        self.mask = Mask()
        self.commands: list[BackgroundCommand] = []
        self._tree: Tree | None = None
        self._waits_until = self._rested_at = 0.0

    def can_serve(self, plan: StartPlan) -> bool:
        if self.client.agent.exit_code is not None:
            return False
        if plan.run.is_waking and self.unheard:  # Its turn has begun, and another process could not finish it.
            return plan.sandbox.choice == self.plan.sandbox.choice
        is_stale = (self.confined and self.confined.is_stale()) or self._was_continued_elsewhere()
        return plan.facts == self.plan.facts and not is_stale and self._can_change_model(plan.run)

    def open_session(self, session: Session) -> None:
        """Reopen the agent's own session, or have it make one."""
        client = self.client
        client.initialize()
        self.has_history = bool(session.external_id) and client.reopen_session(session.external_id)
        if not self.has_history and session.is_attached:
            sentence = _("%(name)s could not reopen the session %(id)s; check its id, agent and folder.")
            raise client.failure(sentence, id=session.external_id)
        if not self.has_history:
            client.new_session()
        self.selected = {kind: offers.current(client.session, kind) for kind in ("mode", "model")}
        self._tree = Tree(client.agent.guard) if self.row else None

    def begin_turn(self) -> None:
        self.written.clear()
        self.has_history, self.turns, self.activity.news = True, self.turns + 1, ""

    def rest(self) -> None:
        """Note that it is between turns, and what it has left running."""
        assert self.row
        self._waits_until, self._rested_at = time.monotonic() + BACKGROUND_WAIT.get(), time.time()
        self.activity.tell(self.activity.news)  # News from late in the turn wakes it only now.
        self.row.heartbeat_at = self.row.idle_since = timezone.now()
        self.look(heartbeat_at=self.row.heartbeat_at, idle_since=self.row.idle_since)
        if self.confined:
            self.confined.rest(is_quiet=not self.commands)

    def look(self, **fields: object) -> None:
        """Store `fields`, and any change in its background commands, its wait for them, and its memory."""
        assert self.row
        assert self._tree
        row, (found, memory) = self.row, self._tree.look()
        known = {each["pid"]: each for each in self.commands}
        commands = [
            known.get(each.pid)
            or BackgroundCommand(
                pid=each.pid, started_at=each.create_time(), command=self._shown(words_of(each, self.written))
            )
            for each in found[:MOST_COMMANDS]
        ]
        are_servers = self.activity.awaited and {self._tree.is_server(each) for each in found} == {True}
        is_waiting = self.activity.is_expected_back and not are_servers and time.monotonic() < self._waits_until
        if abs(memory // MIB - row.memory) > row.memory // 10:
            row.memory = fields["memory"] = memory // MIB
        if (commands, is_waiting) != (self.commands, row.is_waiting):
            self._store(commands, is_waiting, **fields)
        elif fields:
            row.this_attempt().update(**fields)

    def drop_ended_commands(self) -> None:
        """Unlist the background commands that have ended. During a turn no new one is listed, as it may be a tool's."""
        if self.row and (left := [each for each in self.commands if is_alive(each["pid"])]) != self.commands:
            self._store(left, self.row.is_waiting and bool(left))

    def close(self) -> None:
        """End the agent and all that it started. Only then may its session get another."""
        try:
            self.client.connection.close()
        finally:
            if self.row and self.doorbell:
                self.doorbell.close()
                finish_job(self.row, LiveAgent.Status.CANCELLED)

    def _can_change_model(self, run: Run) -> bool:
        """Return whether it can take the run's model. Codex forgets one from its config once another is picked."""
        wanted = run.model or run.session.defaults.get("model")
        offered = [each["value"] for each in offers.choices(self.client.config, "model")]
        was_offered = wanted == offers.current(self.client.session, "model")
        return not (was_offered and offered) or wanted in (self.selected["model"], *offered)

    def _was_continued_elsewhere(self) -> bool:
        """Return whether the session's log has turns that this process knows nothing of, as from a terminal."""
        logs = SessionLog.objects.filter(monitored__external_id=self.client.session_id)
        return not self.unheard and logs.filter(digest__at__gt=self._rested_at + LAST_WORDS_SECONDS).exists()

    @transaction.atomic
    def _store(self, commands: list[BackgroundCommand], is_waiting: bool, **fields: object) -> None:
        row = self.row
        assert row
        self.commands = row.commands = commands
        row.is_waiting = is_waiting
        if row.this_attempt().update(commands=commands, is_waiting=is_waiting, **fields):
            record("background_changed", self._news(), row.task_id, session_id=row.session_id, count=len(commands))
            signals.agent_settled.send(LiveAgent, task_id=row.task_id)

    def _shown(self, words: str) -> str:
        return clip(storable(" ".join(self.mask.text(words).split())), 300)

    def _news(self) -> str:
        assert self.row
        facts = {"name": self.row, "commands": self.row.command_names}
        if self.commands and self.row.is_waiting:
            return _("%(name)s waits for %(commands)s") % facts
        if self.commands:
            return _("%(name)s has left %(commands)s running") % facts
        if self.row.is_waiting:
            return _("%(name)s waits for work in the background") % facts
        return _("%(name)s has no background command left") % facts
