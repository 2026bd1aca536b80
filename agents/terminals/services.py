"""Starting terminals and batch runs. An agent's own program follows its own permissions, not a run's policy."""

import os
import pwd
import re
import shlex
import shutil
import sys
from dataclasses import dataclass

from django.utils.translation import gettext as _

from agents.harnesses.profiles import profile_for
from agents.monitor.models import MonitoredSession, State
from agents.options import BATCH_TIMEOUT
from agents.processes.environment import own_environment
from agents.processes.models import Process
from agents.processes.services import start_process
from agents.runs.live.models import LiveAgent
from agents.runs.live.services import end_now
from agents.runs.models import Run
from agents.runs.sessions.models import Session
from agents.runs.sessions.services import session_for
from agents.terminals import command_templates
from agents.terminals.arguments import arguments_for
from agents.terminals.command_templates import Intent
from agents.terminals.dev_servers import start_dev_server
from agents.terminals.models import CommandTemplate
from agents.terminals.session_links import own_resume_command
from agents.toolchains.programs import find_off_the_path, usual_path, why_missing
from agents.worktrees.checkpoints.services import folder_lock, take_checkpoint
from agents.worktrees.environment import worktree_environment
from agents.worktrees.models import Checkpoint, Worktree
from agents.worktrees.services import require_usable
from tasks.lib import provenance
from tasks.lib.errors import Invalid, Refused
from tasks.lib.git import ask_git
from tasks.models import Task

TERMINAL = {"TERM": "xterm-256color", "COLORTERM": "truecolor"}
UNATTENDED = {"CI": "1", "GIT_TERMINAL_PROMPT": "0", "GIT_ASKPASS": "/usr/bin/false", "NO_COLOR": "1", "PAGER": "cat"}
# This program hands a session to a phone, so it is of no use without a terminal.
WRAPPER = "happy"
RELAY_PROMPT = "Another agent has handed its work over to you. Read {path}, and go on with it."


@dataclass
class Place:
    cwd: str
    task_id: int | None = None
    worktree: Worktree | None = None
    # The top of the git checkout that it is in.
    checkout: str = ""

    @classmethod
    def of(cls, task: Task | None, worktree_id: int | None = None, cwd: str | None = None) -> "Place":
        """Return the place where a prompt would go. A task with no worktree gets one."""
        provenance.require_person(_("Only a person can start a command."))
        found = session_for(task, None, worktree_id, cwd, follows_handoff=False)
        task_id = found.task_id or (found.worktree and found.worktree.task_id)
        return cls(found.cwd, task_id or None, found.worktree, found.checkout)


def open_shell(place: Place) -> Process:
    shell = os.environ.get("SHELL") or pwd.getpwuid(os.getuid()).pw_shell or "/bin/sh"
    # As each system's own terminals do. On Linux a login shell would set the PATH anew.
    return _start(Process.Kind.TERMINAL, [shell, *["-l"] * (sys.platform == "darwin")], place, "", is_agent=False)


def open_agent(place: Place, prompt: str = "", provider: str = "", template_id: int | None = None) -> Process:
    """Start an agent's own interface in a terminal."""
    return _launch(
        Process.Kind.TERMINAL, command_templates.choose(Intent.START, provider, template_id), place, prompt=prompt
    )


def resume(place: Place, provider: str, session_id: str) -> Process:
    _take_session(session_id)
    template = command_templates.choose(Intent.RESUME, provider)
    earlier = _terminal_on(session_id, str(template))
    return earlier or _launch(Process.Kind.TERMINAL, template, place, session_id=session_id)


def resume_session(session: Session) -> Process:
    if not session.external_id or not session.harness:
        raise Refused(_("That session has not been opened by an agent, so there is nothing to resume."))
    place = Place.of(session.task, cwd=session.cwd)
    if command := own_resume_command(session):
        _take_session(session.external_id)
        earlier = _terminal_on(session.external_id, session.harness.name)
        return earlier or _start(Process.Kind.TERMINAL, ["/bin/sh", "-c", command], place, session.harness.name)
    if not session.harness.profile.provider:
        raise Refused(_("Give the harness %(name)s a resume command first.") % {"name": session.harness})
    return resume(place, session.harness.profile.provider, session.external_id)


def resume_monitored(session: MonitoredSession) -> Process:
    if session.state != State.IDLE:
        raise Refused(_("%(name)s seems to be at work there still; stop it first.") % {"name": session.agent_name})
    if session.session and session.session.harness:
        return resume_session(session.session)
    return resume(Place.of(session.task, cwd=session.folder), session.provider, session.external_id)


def relay_template(provider: str) -> CommandTemplate:
    """Return the provider's relay template, or its start template if the relay's program is missing."""
    template = command_templates.usable(Intent.RELAY).filter(provider=provider.strip().lower()).first()
    if not template or not command_templates.is_installed(template):
        template = command_templates.choose(Intent.START, provider)
    _require_program(command_templates.program_of(template))
    return template


def relay(place: Place, template: CommandTemplate, jsonl: str, markdown: str, session_id: str) -> Process:
    values = {"handoff_jsonl": jsonl, "handoff_markdown": markdown, "session_id": session_id}
    return _launch(Process.Kind.TERMINAL, template, place, prompt=RELAY_PROMPT.format(path=markdown), **values)


def start_batch(place: Place, prompt: str, provider: str = "", template_id: int | None = None) -> Process:
    if not prompt.strip():
        raise Invalid(_("Give a prompt."))
    template = command_templates.choose(Intent.BATCH, provider, template_id)
    if os.path.basename(command_templates.program_of(template)) == WRAPPER:
        natives = command_templates.usable(Intent.BATCH).filter(provider=template.provider)
        template = next(
            (each for each in natives if os.path.basename(command_templates.program_of(each)) != WRAPPER), template
        )
    return _launch(Process.Kind.BATCH, template, place, prompt=prompt)


def rerun(process: Process) -> Process:
    """Start an ended process again, as it was. A dev server takes its repository's present command."""
    if not process.can_rerun:
        raise Refused(_("Only a terminal, a dev server or a batch run that has ended can be run again."))
    if process.worktree:
        require_usable(process.worktree)
    if process.kind == Process.Kind.DEV and process.worktree:
        return start_dev_server(process.worktree)
    place = Place.of(process.task, cwd=process.cwd)
    return _start(process.kind, process.arguments, place, process.label, "AGENTIC_ACTOR" in process.env)


def _terminal_on(session_id: str, label: str) -> Process | None:
    """Return the terminal that has this session open. A second would write its own history into the same log."""
    names_it = re.compile(rf"(?<![\w-]){re.escape(session_id)}(?![\w-])").search
    terminals = Process.objects.active().filter(kind=Process.Kind.TERMINAL, label=label, interrupt="")
    return next((each for each in terminals if any(map(names_it, each.arguments))), None)


def _take_session(session_id: str) -> None:
    if Run.objects.active().filter(session__external_id=session_id).exists():
        raise Refused(_("An agent is working in that session; stop it first, so that it has only one."))
    end_now(LiveAgent.objects.filter(session__external_id=session_id))


def _require_program(program: str) -> None:
    if not shutil.which(program, path=usual_path()):
        cause = _("%(program)s is not installed, or is not on Agentic’s PATH.") % {"program": program}
        raise Refused(why_missing(program) if find_off_the_path(program) else cause)


def _launch(kind: str, template: CommandTemplate, place: Place, **values: str) -> Process:
    facts = {"project_path": place.cwd, "branch": ask_git(place.cwd, "branch", "--show-current")}
    arguments = arguments_for(template.command, facts | values)
    return _start(kind, [command_templates.program_of(template), *arguments[1:]], place, str(template))


def _start(kind: str, arguments: list[str], place: Place, label: str, is_agent: bool = True) -> Process:
    _require_program(arguments[0])
    if is_agent and place.checkout and not (place.worktree and place.worktree.is_untrusted):
        with folder_lock(place.checkout):
            worktree_id = place.worktree.pk if place.worktree else None
            take_checkpoint(place.checkout, Checkpoint.Reason.BEFORE_COMMAND, place.task_id, worktree_id)
    is_batch = kind == Process.Kind.BATCH
    fields: dict[str, object] = {"cwd": place.cwd, "task_id": place.task_id, "label": label, "arguments": arguments}
    env = own_environment(is_agent) | (UNATTENDED if is_batch else TERMINAL)
    if is_batch and not (place.worktree and place.worktree.is_untrusted):
        env |= profile_for(arguments).trust_variables({**os.environ, **worktree_environment(place.worktree)}, place.cwd)
    fields["env"] = env
    limit = BATCH_TIMEOUT.get() if is_batch else 0
    return start_process(kind, shlex.join(arguments), place.worktree, time_limit=limit, **fields)
