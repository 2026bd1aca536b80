"""Runs one command and leaves no descendant behind: python -I -S guard.py LIFELINE_FD COMMAND...

When the command exits, or the other end of the lifeline closes (its holder let go or was killed),
everything below this process is ended. So it is at the last time that was written to the lifeline, as a double.
Standard library only, since one runs beside each agent.
"""

import ctypes
import os
import select
import signal
import sys
import time

GRACE_SECONDS = 1.0
PR_SET_CHILD_SUBREAPER = 36
# Workers ignore SIGINT and Python ignores SIGPIPE; the command must inherit neither.
IGNORED = (signal.SIGINT, signal.SIGPIPE)


def descendants() -> list[int]:
    children: dict[int, list[int]] = {}
    for name in filter(str.isdigit, os.listdir("/proc") if sys.platform == "linux" else []):
        try:
            with open(f"/proc/{name}/stat", "rb") as stat:
                parent = int(stat.read().rpartition(b")")[2].split()[1])
        except (OSError, IndexError):
            continue
        children.setdefault(parent, []).append(int(name))
    found = [os.getpid()]
    for pid in found:
        found.extend(children.pop(pid, []))
    return found[1:]


def signal_all(command: int, number: int) -> None:
    for pid in descendants() if sys.platform == "linux" else [-command]:
        try:
            os.kill(pid, number)
        except OSError:
            continue


def reap(statuses: dict[int, int]) -> bool:
    """Collect the children that have exited. Return whether any is left."""
    try:
        while (exited := os.waitpid(-1, os.WNOHANG))[0]:
            statuses[exited[0]] = exited[1]
    except ChildProcessError:
        return False
    return True


def start(arguments: list[str]) -> int:
    return os.posix_spawnp(arguments[0], arguments, os.environ, setpgroup=0, setsigdef=IGNORED)


def start_on_terminal(arguments: list[str]) -> int:
    """Start the command in its own session, with stdin as controlling terminal. Ctrl-C and job control need that."""
    if not (pid := os.fork()):
        os.login_tty(0)
        for number in IGNORED:
            signal.signal(number, signal.SIG_DFL)
        os.execvp(arguments[0], arguments)
    return pid


def main(lifeline: int, arguments: list[str]) -> int:
    if sys.platform == "linux":  # Orphans then become our children, whatever group or session they moved to.
        ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    os.set_inheritable(lifeline, False)
    signalled, wakeup = os.pipe()
    os.set_blocking(wakeup, False)
    signal.set_wakeup_fd(wakeup)
    for number in (signal.SIGCHLD, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda *_: None)
    try:
        command = start_on_terminal(arguments) if os.isatty(0) else start(arguments)
    except OSError as error:
        print(f"{arguments[0]} could not be started: {error.strerror}", file=sys.stderr)
        return 127
    os.close(0)
    os.close(1)

    statuses: dict[int, int] = {}
    ends_at = None
    while reap(statuses) and command not in statuses:
        ready = select.select([lifeline, signalled], [], [], ends_at and min(max(ends_at - time.time(), 0), 1))[0]
        if lifeline in ready:
            if not (told := os.read(lifeline, 8)):
                break
            ends_at = memoryview(told).cast("d")[0]
        elif ends_at and time.time() > ends_at:
            break
        if signalled in ready and set(os.read(signalled, 512)) != {signal.SIGCHLD}:
            break
        statuses.clear()

    signal_all(command, signal.SIGTERM)
    deadline = time.monotonic() + GRACE_SECONDS
    while reap(statuses):
        if time.monotonic() > deadline:
            signal_all(command, signal.SIGKILL)
        if select.select([signalled], [], [], 0.01)[0]:
            os.read(signalled, 512)
    signal_all(command, signal.SIGKILL)
    code = os.waitstatus_to_exitcode(statuses[command])
    return code if code >= 0 else 128 - code


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]), sys.argv[2:]))
