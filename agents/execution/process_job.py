"""Runs a process's command and keeps its log."""

import contextlib
import math
import os
import time

from django.utils.translation import gettext as _

from agents.confinement import policy
from agents.confinement.consent import wait_for_consent
from agents.confinement.launcher import Confined
from agents.confinement.sandboxes import sandbox_of_process
from agents.execution.agent_environment import as_an_agent
from agents.execution.ports import PortWatch
from agents.execution.process_log import Log
from agents.execution.terminal import Terminal
from agents.execution.workplaces import workplace_of_process
from agents.job_queue.lease import Interrupted, Lease
from agents.job_queue.models import Superseded
from agents.job_queue.services import claim_job, finish_job, recover_job
from agents.processes import services
from agents.processes.environment import in_a_shell, inherited_environment
from agents.processes.models import Process
from agents.toolchains import caches
from agents.toolchains.environment import in_worktree, with_own_programs
from agents.toolchains.redirects import with_checkout_redirected
from agents.worktrees import setup_state
from agents.worktrees.environment import worktree_environment
from tasks.lib import disk
from tasks.lib.errors import Refused
from tasks.lib.provenance import Actor

SAVE_SECONDS = 0.3
LENIENT = {*Process.ON_WORK, Process.Kind.LANDING} - {Process.Kind.CHECK, Process.Kind.DEV}


def execute(process_id: int, attempt: int) -> None:
    if not (process := claim_job(Process, process_id, attempt)):
        return
    if policy.must_ask(process):
        wait_for_consent(process)
        return
    with contextlib.suppress(Superseded), Lease(process) as lease:
        try:
            with workplace_of_process(process, lease):
                code = _set_up(process, lease) if process.kind in Process.SETUPS else _run(process, lease)
        except Interrupted:
            recover_job(process)
        except TimeoutError:
            error = _("It reached its time limit of %(seconds)s s, which is in Settings.")
            if process.kind in (Process.Kind.STEP, Process.Kind.SCHEDULE):
                error = _("It reached its time limit of %(seconds)s s.")
            finish_job(process, Process.Status.FAILED, error % {"seconds": process.time_limit})
        except Refused as cause:
            (log := Log(process)).add(f"{cause}\n".encode())  # Whoever reads why it failed reads its log.
            log.save()
            finish_job(process, Process.Status.FAILED, str(cause))
        except OSError as cause:
            facts = {"path": process.cwd, "cause": cause.strerror}
            error = _("It could not be started in %(path)s: %(cause)s.") % facts
            finish_job(process, Process.Status.FAILED, str(disk.behind(cause, process.cwd) or error))
        else:
            if code is None or code < 0:  # It was interrupted, or its guard was killed.
                recover_job(process)
            elif code:
                process.refresh_from_db(fields=["log"])
                words = [_("It exited with code %(code)s.") % {"code": code}, services.full_disk_behind(process)]
                finish_job(
                    process, Process.Status.FAILED, " ".join(str(each) for each in words if each), exit_code=code
                )
            else:
                finish_job(process, Process.Status.SUCCEEDED, exit_code=code)
    if process.kind in Process.SETUPS:
        caches.tidy_up()  # Its worktree has taken the spare copy.


def _set_up(process: Process, lease: Lease) -> int | None:
    own = process.worktree if process.kind == Process.Kind.SETUP else None
    had_strays = bool(own and os.path.isdir(own.path) and setup_state.strays_of(own))
    if (code := _run(process, lease)) == 0 and own:
        setup_state.ignore_what_was_installed(process.cwd)
        setup_state.note_setup_passed(own, had_strays)
    return code


def _environment_of(process: Process) -> dict[str, str]:
    env = inherited_environment() | worktree_environment(process.worktree) | process.env
    if runs_work := policy.runs_work(process):
        env = as_an_agent(env, process)
    elif process.kind != Process.Kind.TERMINAL:
        env = {"AGENTIC_ACTOR": Actor.SYSTEM.value} | env  # So that the timeline credits no person.
    # These are the owner's own commands, and must not find a `git` or an `ssh` that the work has brought.
    is_own_step = process.kind == Process.Kind.STEP and (not runs_work or policy.is_let_out(process))
    if is_own_step or process.kind in (Process.Kind.UPDATE, Process.Kind.LANDING):
        return env
    # A post-merge hook runs in the user's own checkout, which keeps the user's own caches.
    if process.kind == Process.Kind.POST_MERGE or "AGENTIC_WORKTREE" not in env:
        return with_own_programs(env, process.cwd)
    return in_worktree(env, is_setup=process.is_of_recipe or process.kind in Process.SETUPS)


def _run(process: Process, lease: Lease) -> int | None:
    # -e: a script of several lines stops at the first that fails.
    # pipefail: “pytest | tail” must not pass when pytest fails.
    strictness = ["-e"] if process.kind in LENIENT else ["-e", "-o", "pipefail"]
    arguments = process.arguments or in_a_shell(process.command, strictness)
    env = _environment_of(process)
    if process.kind == Process.Kind.TERMINAL:
        return Terminal(process, lease).serve(arguments, env)
    deadline = time.monotonic() + (process.time_limit or math.inf)
    sandbox = sandbox_of_process(process, env.get("AGENTIC_REPOSITORY", ""))
    if sandbox.is_check and "AGENTIC_REAL_WORKTREE" in env:
        env = (env if sandbox.hides_home else with_checkout_redirected(env)) | {"AGENTIC_IS_CHECK": "1"}
    command = sandbox.start(arguments, process.cwd, env, process.process_mark)
    ports = PortWatch(process, command) if process.kind == Process.Kind.DEV else None
    if process.kind != Process.Kind.DEV:  # Many of those end when their input does.
        command.close_input()
    log, is_stopped = Log(process, env), False
    try:
        process.this_attempt().update(sandbox=str(sandbox.choice))
        for piece in command.output():
            log.add(piece)
            if is_stopped := bool(lease.interrupt):
                return None
            lease.require_held()
            if time.monotonic() > deadline:
                raise TimeoutError
            log.save(at_most_every=SAVE_SECONDS)
            if ports:
                ports.look()
        return command.exit_code
    finally:
        has_passed = command.exit_code == 0
        command.end()
        command.close_input()
        log.add(b"", is_last=True)
        if isinstance(command, Confined) and sandbox.asker and (has_passed or is_stopped):
            sandbox.asker.take_back(has_passed)
        elif isinstance(command, Confined) and sandbox.asker:
            needs = command.needs(f"{process.command}\n{log.text}", has_failed=True)
            log.add("".join(f"\n[{each.as_refused}]" for each in needs).encode(), is_last=True)
            sandbox.asker.ask_for_all(needs)
        log.save()
