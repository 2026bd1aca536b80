"""Finds the data folder and the server that holds it. The CLI imports this, so it stays light."""

import fcntl
import json
import os

CHECKOUT = os.path.dirname(os.path.dirname(os.path.dirname(os.path.abspath(__file__))))
SERVER_FILE = "server.json"
TOKEN_FILE = "token"


def data_dir() -> str:
    if chosen := os.environ.get("AGENTIC_DATA_DIR"):
        return os.path.realpath(os.path.expanduser(chosen))
    # Code in a linked git worktree is a branch, whose migrations must never reach the real data.
    if os.path.isfile(os.path.join(CHECKOUT, ".git")):
        return os.path.join(CHECKOUT, ".data")
    return os.path.realpath(os.path.expanduser("~/.agentic"))


def running_server() -> dict[str, str] | None:
    """Return the `url`, `token` and `pid` of this data folder's live server.

    A server holds a lock on the file, so what a crash left behind is never believed:
    by then its port may belong to someone else.
    """
    try:
        server = json.loads(_claim() or "")
    except ValueError:
        return None
    if server.get("can_rotate"):
        server["token"] = read_secret(os.path.join(data_dir(), TOKEN_FILE)) or server["token"]
    return server


def read_secret(path: str) -> str:
    """Return the secret in a file, or "" if it cannot be read."""
    try:
        with open(path, encoding="utf-8-sig") as file:
            return file.read().strip()
    except (OSError, ValueError):
        return ""


def is_claimed() -> bool:
    """Tell whether a server holds the data folder, though it may still be starting."""
    return _claim() is not None


def _claim() -> str | None:
    try:
        with open(os.path.join(data_dir(), SERVER_FILE), encoding="utf-8") as file:
            try:
                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
            except BlockingIOError:
                return file.read()
    except OSError:
        pass
    return None
