"""The first program in a sandbox: python -I -S inside.py DOOR FOLDER COMMAND...

DOOR is the proxy's Unix socket, or blank. The proxy asks through it for sockets of this network namespace.
If there are variables named AGENTIC_INSIDE_X, the command gets each as X, and no others but the guard's mark.
"""

import os
import signal
import socket
import sys

RESTORED = "AGENTIC_INSIDE_"


def hand_out_sockets(line: socket.socket) -> bool:
    """Make sockets for the proxy until it says that the command may start. Return False if it is gone."""
    while any(request := line.recv(3, socket.MSG_WAITALL)):
        try:
            with socket.socket(*request) as made:
                socket.send_fds(line, [b"+"], [made.fileno()])
        except OSError:  # Such as on a kernel without IPv6.
            line.send(b"-")
    return bool(request)


def go_on_handing_out(line: socket.socket) -> None:
    """Keep making sockets in a grandchild, so that the command has no child that it does not know of."""
    if child := os.fork():
        os.waitpid(child, 0)
        return
    try:
        if not os.fork():
            os.setsid()
            os.closerange(0, 3)
            hand_out_sockets(line)
    finally:
        os._exit(0)


def main(door: str, folder: str, *arguments: str) -> str:
    """Become the command. Return only with the reason why that failed."""
    restored = {name.removeprefix(RESTORED): value for name, value in os.environ.items() if name.startswith(RESTORED)}
    own = {name: value for name, value in os.environ.items() if not restored or name == "AGENTIC_PROCESS_MARK"}
    try:
        if door:
            (line := socket.socket(socket.AF_UNIX)).connect(door)
            if not hand_out_sockets(line):
                return "The sandbox's proxy did not start; the server's log has the cause."
            go_on_handing_out(line)
        for number in (signal.SIGPIPE, signal.SIGXFSZ):  # Python ignores these, and the command would inherit that.
            signal.signal(number, signal.SIG_DFL)
        os.chdir(folder)
        os.execvpe(arguments[0], arguments, own | restored | {"PWD": folder})
    except OSError as error:
        return f"{arguments[0]} could not be started in the sandbox: {error.strerror}"


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
