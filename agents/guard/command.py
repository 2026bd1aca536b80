"""Starting a command under the guard, and making sure that nothing of it is left."""

import contextlib
import os
import select
import struct
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from pathlib import Path

import psutil
from django.conf import settings

GUARD = Path(__file__).with_name("guard.py")
MARK_VARIABLE = "AGENTIC_PROCESS_MARK"
# After each read, so that a flood leaves time for the other jobs of this worker.
BREATH_SECONDS = 0.001

# The guards' pipes and deadlines, by mark.
_lifelines: dict[str, int] = {}
_deadlines: dict[str, float] = {}
_telling = threading.Lock()


class Guarded:
    """A command under the guard. `exit_code` is 128 + n after signal n, and negative only if the guard was killed."""

    def __init__(self, arguments: list[str], cwd: str, env: dict[str, str], mark: str, terminal: int = 0) -> None:
        """Start the command. `terminal` is a pseudo-terminal's descriptor, to use in place of pipes."""
        self.mark = mark
        watched, self._lifeline = os.pipe()
        try:
            self.process = subprocess.Popen(
                [sys.executable, "-I", "-S", str(GUARD), str(watched), *arguments],
                cwd=cwd,
                env={**env, "PWD": cwd, MARK_VARIABLE: _in_this_home(mark)},
                stdin=terminal or subprocess.PIPE,
                stdout=terminal or subprocess.PIPE,
                stderr=terminal or subprocess.PIPE,
                pass_fds=[watched],
                start_new_session=True,
            )
        except OSError:
            os.close(self._lifeline)
            raise
        finally:
            os.close(watched)
        self.guard = psutil.Process(self.process.pid)  # Now, while nobody can have reaped it.
        with _telling:
            _lifelines[mark] = self._lifeline
            _tell_deadline(mark)

    @property
    def exit_code(self) -> int | None:
        return self.process.poll()

    def output(self) -> Iterator[bytes]:
        """Yield what the command prints until it exits. While it is silent, yield b"" ten times a second."""
        pipes = list(filter(None, [self.process.stdout, self.process.stderr]))
        while True:
            if not pipes:  # It is about to exit.
                self.wait(0.1)
            code = self.exit_code  # Before reading, so that its last words are not missed.
            readable = select.select(pipes, [], [], 0.1 if code is None and pipes else 0)[0]
            for pipe in readable:
                if piece := os.read(pipe.fileno(), 1 << 20):
                    yield piece
                else:
                    pipes.remove(pipe)
                time.sleep(BREATH_SECONDS)
            if code is not None and (not readable or code < 0):
                return
            if not readable:
                yield b""

    def close_input(self) -> None:
        if self.process.stdin:
            self.process.stdin.close()

    def wait(self, seconds: float) -> None:
        with contextlib.suppress(subprocess.TimeoutExpired):
            self.process.wait(seconds)

    def end(self) -> None:
        with _telling:
            _lifelines.pop(self.mark, None)
        os.close(self._lifeline)
        self.wait(2)
        kill_marked(self.mark)
        self.wait(1)


def set_deadline(mark: str, moment: float) -> None:
    """Have the guard end what runs under `mark` at that time, unless it is given a later one first."""
    with _telling:
        _deadlines[mark] = moment
        _tell_deadline(mark)


def forget_deadline(mark: str) -> None:
    _deadlines.pop(mark, None)


def _tell_deadline(mark: str) -> None:
    if mark in _lifelines and mark in _deadlines:
        with contextlib.suppress(BrokenPipeError):
            os.write(_lifelines[mark], struct.pack("d", _deadlines[mark]))


def kill_marked(mark: str) -> None:
    """Kill what a guard has not: it was itself killed, it is slow, or the system has no subreapers (macOS)."""
    for _round in range(100):
        marked = [
            process
            for process in psutil.process_iter(["environ"])
            if (process.info["environ"] or {}).get(MARK_VARIABLE) == _in_this_home(mark)
        ]
        if not marked:
            return
        kill_trees(marked)


def kill_trees(processes: list[psutil.Process]) -> None:
    """Kill these processes and their descendants. Some are known only by their parent, so all are frozen first."""
    frozen: set[psutil.Process] = set()
    while found := set(processes) - frozen:
        for process in found:
            with contextlib.suppress(psutil.Error):
                process.suspend()
                processes = processes + process.children()
        frozen |= found
    for process in frozen:
        with contextlib.suppress(psutil.Error):
            process.kill()


def is_alive(pid: int) -> bool:
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def _in_this_home(mark: str) -> str:
    return f"{settings.HOME_ID}-{mark}"
