"""Starts an agent ahead of its prompt, and ends agents and their background commands."""

from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from agents.guard.background import kill_command
from agents.harnesses.models import Harness
from agents.harnesses.services import choose_harness, choose_policy, default_policy
from agents.job_queue import dispatcher
from agents.job_queue.kinds import kind_of
from agents.job_queue.models import Host
from agents.job_queue.services import finish_job
from agents.processes.services import STOP_SECONDS
from agents.runs.live.models import LiveAgent, LiveAgentQuerySet
from agents.runs.live.options import AGENT_IDLE_TIMEOUT, IDLE_AGENT_MEMORY, IDLE_AGENTS, WARM_HARNESS_SESSION
from agents.runs.models import Run
from agents.runs.sessions.models import Session
from agents.runs.sessions.services import session_for, session_to_continue
from agents.runs.trusted_repositories import trusted_repositories
from items.refresh.queue import wait_until
from tasks.lib import provenance
from tasks.lib.errors import NotFound, Refused, find
from tasks.models import Task
from tasks.services.timeline import record


def start_ahead(
    task: Task | None,
    *,
    harness_id: str | None = None,
    worktree_id: int | None = None,
    permissions: str | None = None,
    new_session: bool = False,
    session: int | None = None,
) -> LiveAgent | None:
    """Start the agent that a prompt with these choices would go to. Return None if that would be of no use."""
    provenance.require_person(_("Only a person can start an agent."))
    named = find(Session.objects.listed().filter(task=task), session) if session else None
    if not WARM_HARNESS_SESSION.get() or not AGENT_IDLE_TIMEOUT.get() or not (named or _may_begin(task)):
        return None
    harness = choose_harness(named.harness_id if named else harness_id, task)
    policy = choose_policy(permissions) or default_policy(harness)
    chosen = named or session_for(task, harness, worktree_id, None)
    if not _can_start_here(harness, chosen):
        return None
    alike = LiveAgent.objects.filter(session=(named or session_to_continue(chosen, new_session)).pk or 0)
    end_now(alike.filter(commands=[], is_waiting=False).exclude(permissions=policy))
    with transaction.atomic():
        chosen = named or session_to_continue(chosen, new_session)
        if not chosen.pk:
            chosen.is_hidden = True  # Until its first prompt.
            chosen.save()
        agent = LiveAgent.objects.filter(session=chosen).first()
        if agent or chosen.runs.active().exists():
            return agent
        agent = LiveAgent.objects.create(session=chosen, permissions=policy)
        dispatcher.dispatch()
    return agent


def register_agent(run: Run) -> LiveAgent | None:
    """Store the agent that this worker is about to start for the run. Return None if it is to end with its turn."""
    if run.kind != Run.Kind.CHAT or not AGENT_IDLE_TIMEOUT.get():
        return None
    claim = {"status": run.status, "host": run.host, "pid": run.pid, "started_at": timezone.now()}
    return LiveAgent.objects.create(session=run.session, run=run, permissions=run.permissions, **claim)


def stop_command(agent: LiveAgent, pid: int) -> None:
    """Kill one background command. The agent stays up."""
    provenance.require_person(_("Only a person can stop a command."))
    with transaction.atomic():
        agent = find(LiveAgent, agent.pk)
        if not (command := next((each for each in agent.commands if each["pid"] == pid), None)):
            raise NotFound(_("That background command has already ended."))
        agent.this_attempt().update(commands=[each for each in agent.commands if each != command])
        message = _("Stopped the background command “%(command)s”") % {"command": command["command"]}
        record("background_stopped", message, agent.task_id, session_id=agent.session_id)
    kill_command(pid, command["started_at"])


@transaction.atomic
def dismiss(agents: LiveAgentQuerySet) -> None:
    """Have these agents end, each as soon as it is between turns."""
    for agent in agents.filter(interrupt=""):
        if not kind_of(agent).ask_to_stop(agent):
            finish_job(agent, LiveAgent.Status.CANCELLED)


def end_now(agents: LiveAgentQuerySet) -> None:
    """End these agents with their commands, and wait until they are gone. Refuse if one still waits for a command."""
    require_not_waiting(agents)
    if ids := list(agents.exclude(idle_since=None, run__isnull=False).values_list("pk", flat=True)):
        dismiss(ending := LiveAgent.objects.filter(pk__in=ids))
        wait_until(lambda: not ending.exists(), STOP_SECONDS)
        if left := ending.first():
            raise Refused(_("%(name)s has not stopped yet; try again in a moment.") % {"name": left})


def require_not_waiting(agents: LiveAgentQuerySet) -> None:
    if agent := agents.idle().filter(is_waiting=True, interrupt="").first():
        cause = _("%(name)s waits for %(commands)s in the background, and goes on after that; wait, or stop it.")
        raise Refused(cause % {"name": agent, "commands": agent.command_names or _("a command")})


def keep_within_limits() -> None:
    """Dismiss the agents that have idled longest, while too many are up. Those with commands go last."""
    idle = list(LiveAgent.objects.idle().filter(interrupt="", is_waiting=False).order_by("idle_since"))
    idle.sort(key=lambda agent: bool(agent.commands))
    most, most_memory = IDLE_AGENTS.get(), IDLE_AGENT_MEMORY.get()
    while len(idle) > most or sum(agent.memory for agent in idle) > most_memory:
        dismiss(LiveAgent.objects.idle().filter(pk=idle.pop(0).pk))


def _may_begin(task: Task | None) -> bool:
    """Return whether typing may make the task's worktree. Unlike a prompt, it vouches for no repository."""
    return bool(task and not task.resolution and len(trusted_repositories(task)) == len(task.repository_ids))


def _can_start_here(harness: Harness, session: Session) -> bool:
    worktree = session.worktree
    if not harness.program or (worktree and (worktree.is_untrusted or worktree.removed_at)):
        return False
    if worktree and Host.objects.filter(is_home=False, name=worktree.host).exists():
        return False
    # The dispatcher keeps the first starts of such an agent apart, but only those of runs.
    has_started = harness.sessions.filter(is_attached=False).exclude(external_id="").exists
    return not harness.profile.first_starts_collide or has_started()
