"""Finds the commands that an agent has left running, among the processes under its guard."""

import contextlib
import os
import sys
import time
from collections.abc import Iterable, Iterator
from pathlib import Path

import psutil

from agents.guard.command import kill_trees

# A command that listens on a port, and has used no more processor time than this for so long, is taken for a server.
QUIET_SECONDS, QUIET_CPU_SECONDS = 10, 0.5
PASSING_SECONDS = 0.3
LISTENING = "0A"


class Tree:
    """The processes under one guard. Make it once the agent has started, and before its first prompt.

    Agents run each command in a session of its own, and their MCP and language servers in theirs.
    """

    def __init__(self, guard: psutil.Process) -> None:
        self._guard = guard
        self._own = {guard, *_below(guard)}
        self._sessions = {_session_of(each) for each in self._own}
        self._seen: set[psutil.Process] = set()
        self._quiet_since: dict[psutil.Process, tuple[float, float]] = {}

    def look(self) -> tuple[list[psutil.Process], int]:
        """Return the first process of each command, and the bytes of memory that the whole tree takes."""
        commands, memory = self._scan()
        if set(commands) - self._seen:  # OpenCode's own short calls of git look the same at first.
            time.sleep(PASSING_SECONDS)
            lasting, memory = self._scan()
            commands = [each for each in lasting if each in commands]
        self._seen = set(commands)
        return commands, memory

    def _scan(self) -> tuple[list[psutil.Process], int]:
        commands, memory = [], 0
        for process in _below(self._guard):
            with contextlib.suppress(psutil.Error):
                memory += process.memory_info().rss
                if process.status() != psutil.STATUS_ZOMBIE and self._starts_a_command(process):
                    process.create_time()  # psutil keeps it, for when the process is gone.
                    commands.append(process)
        inner = {each for command in commands for each in _below(command)}
        return [each for each in commands if each not in inner], memory

    def is_server(self, command: psutil.Process) -> bool:
        """Return whether the command only waits for connections, so that it will never end by itself."""
        processes, now, used = [command, *_below(command)], time.monotonic(), 0.0
        for process in processes:
            with contextlib.suppress(psutil.Error):
                used += sum(process.cpu_times()[:4])
        since, used_then = self._quiet_since.setdefault(command, (now, used))
        if used - used_then > QUIET_CPU_SECONDS:
            since, _used = self._quiet_since[command] = (now, used)
        return now - since >= QUIET_SECONDS and any(map(_listens, processes))

    def _starts_a_command(self, process: psutil.Process) -> bool:
        if process in self._own or not (parent := process.parent()):
            return False
        is_orphan = parent == self._guard or (parent in self._own and parent.name() == "bwrap")
        return is_orphan or (_session_of(process) not in self._sessions and _session_of(parent) in self._sessions)


def words_of(command: psutil.Process, written: Iterable[str] = ()) -> str:
    """Return the command as the agent wrote it, if it is among `written`; else without the shells around it."""
    lines = list(_command_lines([command, *_below(command)]))
    if found := [each for each in written if lines and any(each in word for word in lines[0])]:
        return max(found, key=len)
    words = next((line for line in lines if not {"-c", "-lc"} & set(line)), lines[-1] if lines else [])
    return " ".join([os.path.basename(words[0]), *words[1:]]) if words else ""


def kill_command(pid: int, started_at: float) -> None:
    """Kill a command and all that it started, unless its id has gone to another process."""
    with contextlib.suppress(psutil.Error):
        if abs((command := psutil.Process(pid)).create_time() - started_at) < 2:
            # Those that it has let go of are still in its session.
            kill_trees([command, *(each for each in psutil.process_iter() if _session_of(each) == pid)])


def _below(process: psutil.Process) -> list[psutil.Process]:
    try:
        return process.children(recursive=True)
    except psutil.Error:
        return []


def _command_lines(processes: list[psutil.Process]) -> Iterator[list[str]]:
    for process in processes:
        with contextlib.suppress(psutil.Error):
            if words := process.cmdline():
                yield words


def _session_of(process: psutil.Process) -> int | None:
    try:
        return os.getsid(process.pid)
    except OSError:
        return None


def _listens(process: psutil.Process) -> bool:
    with contextlib.suppress(psutil.Error, OSError):
        if sys.platform != "linux":
            return any(each.status == psutil.CONN_LISTEN for each in process.net_connections("tcp"))
        # psutil sees only our own network, and a sandbox has another.
        folder = Path("/proc", str(process.pid))
        rows = [line.split() for table in folder.glob("net/tcp*") for line in table.read_text().splitlines()[1:]]
        sockets = {f"socket:[{row[9]}]" for row in rows if row[3] == LISTENING}
        return any(os.readlink(each) in sockets for each in (folder / "fd").iterdir())
    return False
