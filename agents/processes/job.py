"""Runs a process's command and keeps its log."""

import codecs
import contextlib
import os
import re
import select
import shutil
import time

from django.utils.translation import gettext as _

from agents.acp.payloads import storable, without_colours
from agents.models import Process
from agents.models.job import Superseded
from agents.processes import services
from agents.processes.environment import inherited_environment, worktree_environment
from agents.processes.guarded import Guarded
from agents.processes.lease import Lease

MAX_LOG = 200_000
SAVE_SECONDS = 0.3
# What a progress bar has drawn over.
OVERWRITTEN = re.compile(r"^.*\r(?=[^\r\n])", re.MULTILINE)


def execute(process_id: int, attempt: int) -> None:
    if not Process.objects.claim(process_id, attempt):
        return
    process = Process.objects.get(pk=process_id)
    with contextlib.suppress(Superseded), Lease(process) as lease:
        try:
            code = _run(process, lease)
        except TimeoutError:
            error = _("It reached its time limit of %(seconds)s s, which is in Settings.")
            if process.kind == Process.Kind.STEP:
                error = _("It reached its time limit of %(seconds)s s.")
            services.finish(process, Process.Status.FAILED, error=error % {"seconds": process.time_limit})
        except OSError as cause:
            facts = {"path": process.cwd, "cause": cause.strerror}
            error = _("It could not be started in %(path)s: %(cause)s.") % facts
            services.finish(process, Process.Status.FAILED, error=error)
        else:
            if code is None or code < 0:  # It was interrupted, or its guard was killed.
                services.recover(process)
            elif code:
                services.finish(
                    process, Process.Status.FAILED, code, _("It exited with code %(code)s.") % {"code": code}
                )
            else:
                services.finish(process, Process.Status.SUCCEEDED, code)


def _run(process: Process, lease: Lease) -> int | None:
    deadline = time.monotonic() + process.time_limit
    # -e: a script of several lines stops at the first that fails.
    # pipefail: “pytest | tail” must not pass when pytest fails.
    strictness = ["-e"] if process.is_of_recipe or process.kind == Process.Kind.LANDING else ["-e", "-o", "pipefail"]
    arguments = [shutil.which("bash") or "/bin/sh", *strictness, "-c", f"exec 2>&1; {process.command}"]
    env = inherited_environment() | worktree_environment(process.worktree) | process.env
    command = Guarded(arguments, process.cwd, env, process.process_mark)
    stdin, *pipes = filter(None, [command.process.stdin, command.process.stdout, command.process.stderr])
    stdin.close()
    log = Log(process)
    try:
        while not lease.interrupt:
            lease.require_held()
            code = command.exit_code  # Before reading, so that its last words are not missed.
            readable = select.select(pipes, [], [], 0.1 if code is None else 0)[0]
            for pipe in readable:
                if not log.add(os.read(pipe.fileno(), 1 << 20)):
                    pipes.remove(pipe)
            if code is not None and (not readable or code < 0):
                return code
            if time.monotonic() > deadline:
                raise TimeoutError
            log.save(at_most_every=SAVE_SECONDS)
        return None
    finally:
        command.end()
        log.save()


class Log:
    def __init__(self, process: Process) -> None:
        self.process, self.text = process, process.log
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self._saved, self._saved_at = self.text, 0.0

    def add(self, output: bytes) -> bool:
        self.text += self._decoder.decode(output)
        if len(self.text) > MAX_LOG:
            self.text = f"[{_('Earlier output was left out.')}]\n{self.text[-MAX_LOG:]}"
        return bool(output)

    def save(self, at_most_every: float = 0) -> None:
        if self.text != self._saved and time.monotonic() - self._saved_at >= at_most_every:
            self.process.this_attempt().update(log=OVERWRITTEN.sub("", storable(without_colours(self.text))))
            self._saved, self._saved_at = self.text, time.monotonic()
