"""The first program in bubblewrap: python -I -S inside.py COMMAND...

Abstract Unix sockets, such as X11's, have no file to hide: they come with the network, which an agent needs.
Landlock cuts off those that were made outside, from Linux 6.12.
"""

import ctypes
import os
import signal
import sys

CREATE_RULESET, RESTRICT_SELF = 444, 446
ASK_VERSION = SCOPE_ABSTRACT_SOCKETS = 1
FIRST_WITH_SCOPES = 6


def _call(*arguments: int) -> int:
    return int(ctypes.CDLL(None).syscall(*map(ctypes.c_long, arguments)))


def can_cut_off_sockets() -> bool:
    return sys.platform == "linux" and _call(CREATE_RULESET, 0, 0, ASK_VERSION) >= FIRST_WITH_SCOPES


def main(arguments: list[str]) -> str:
    """Returns only with why it failed."""
    if can_cut_off_sockets():
        rules = (ctypes.c_uint64 * 3)(0, 0, SCOPE_ABSTRACT_SOCKETS)
        if _call(RESTRICT_SELF, _call(CREATE_RULESET, ctypes.addressof(rules), ctypes.sizeof(rules), 0), 0):
            return "The sandbox could not cut off abstract sockets."
    for number in (signal.SIGPIPE, signal.SIGXFSZ):  # Python ignores these, and the command would inherit that.
        signal.signal(number, signal.SIG_DFL)
    try:
        os.execvp(arguments[0], arguments)
    except OSError as error:
        return f"{arguments[0]} could not be started in the sandbox: {error.strerror}"


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
