"""Finds, in what a command printed, the hosts, hidden paths and withheld variables that it may have failed on."""

import os
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from agents.confinement.access import Access
from agents.sandbox import machine
from agents.sandbox.allowances import IPV4, READ, VARIABLE, WRITE, Allowance, is_local
from agents.sandbox.view import Mode, View, real
from tasks.lib.git import ask_git

READ_ONLY = re.compile("(?i)read-only file system|EROFS|operation not permitted|EPERM")
NO_CONNECTION = re.compile("unreachable|ENETUNREACH|refused|failed to connect", re.IGNORECASE)
TROUBLE = re.compile(
    rf"{READ_ONLY.pattern}|{NO_CONNECTION.pattern}|"
    "no such file|not found|cannot|can't|could not|unable to|does not exist|ENOENT|ENOTFOUND|EACCES|denied"
    "|not set|unset|unbound|undefined|missing|required|KeyError"
)
OF_A_REGISTRY = re.compile("(?i)npm|yarn|pip|uv_|poetry|cargo|index|registry|goproxy")
# As in `host:5432`, `host port 5432`, `host='host', port=5432` and `"host" (address), port 5432`.
HOST_AND_PORT = re.compile(
    r"""(?<![\w.-])(\w[\w.-]*)(?:[:/]|["']?(?: \([\d.]+\))?,? (?:port[ =])?)(\d{2,5})(?!\.?\w)"""
)
REFUSED_LOGIN = re.compile(r"\bE?40[13]\b")
LONGEST_LINE, MOST_LINES, MOST_FOUND = 600, 50, 3
# A path may hold spaces and quotes, so each of these is tried as its start and its end.
START, END = re.compile(r"(?:(?<=://)|(?<![\w./~-]))/(?!/)"), re.compile(r"""[\s:'"`’”),;\]]|\.(?=\s|$)|$""")


def needs_in(output: str, view: View, access: Access, has_failed: bool) -> list[Allowance]:
    """Return what the output shows to be missing. Unless it failed, a variable counts only in an error's line."""
    lines = [line[:LONGEST_LINE] for line in islice(filter(TROUBLE.search, reversed(output.splitlines())), MOST_LINES)]
    words = set(re.findall(r"\w+", output if has_failed else "\n".join(lines)))
    is_login_refused = has_failed and REFUSED_LOGIN.search(output)
    names = [name for name in access.withheld if name in words or (is_login_refused and OF_A_REGISTRY.search(name))]
    places = (found for line in lines for found in (*_hosts_in(line, access), *_paths_in(line, view, access.env)))
    files = _of_the_checkout(lines, view, access.env, has_failed)
    return list(dict.fromkeys([*places, *files, *(Allowance(VARIABLE, name) for name in names)]))[:MOST_FOUND]


def _of_the_checkout(lines: list[str], view: View, env: dict[str, str], has_failed: bool) -> Iterator[Allowance]:
    """Yield the files of the user's checkout that a setup may have linked, or quietly failed to copy."""
    worktree, checkout = env.get("AGENTIC_WORKTREE", ""), env.get("AGENTIC_REPOSITORY", "")
    if not (lines or has_failed) or not os.path.isdir(worktree) or not os.path.isdir(checkout):
        return
    named = set(re.findall(r"[\w.@-]*\w", "\n".join(lines)))
    links = [each for each in Path(worktree).iterdir() if each.is_symlink() and (has_failed or each.name in named)]
    lacking = (name for name in sorted(named.intersection(os.listdir(checkout))) if not Path(worktree, name).exists())
    files = [name for name in lacking if Path(checkout, name).is_file()]
    ignored = ask_git(checkout, "check-ignore", "--", *files).splitlines() if files else []
    for path in map(real, (*links, *(Path(checkout, name) for name in ignored))):
        if path.exists() and view.hides(path) and machine.can_be_shown(path, env):
            yield Allowance(READ, _as_typed(path))


def _hosts_in(line: str, access: Access) -> Iterator[Allowance]:
    """Yield the blocked hosts that a line names. A bare address or unexpected port never reaches the proxy."""
    yield from (Allowance.to_reach(host, 443) for host in sorted(access.silenced) if host in line)
    for host, port in HOST_AND_PORT.findall(line) if NO_CONNECTION.search(line) else ():
        is_host = host in access.looked_up or (IPV4.fullmatch(host) and not is_local(host))
        if is_host and 0 < int(port) < 1 << 16 and not access.allows(host, int(port)):
            yield Allowance.to_reach(host, int(port))


def _paths_in(line: str, view: View, env: dict[str, str]) -> Iterator[Allowance]:
    ends = [each.start() for each in END.finditer(line)]
    for start in islice((each.start() for each in START.finditer(line)), 4):
        texts = [line[start:end] for end in reversed(ends) if end > start + 1]
        text = next(filter(os.path.exists, texts), "")
        if text and view.hides(path := real(text)) and machine.can_be_shown(path, env):
            yield Allowance(READ, _as_typed(path))
        elif READ_ONLY.search(line) and (folder := _folder_to_write(text, texts)):
            is_closed = view.mode_at(folder) == Mode.READ and ".git" not in folder.parts
            yield from [Allowance(WRITE, _as_typed(folder))] * (is_closed and machine.can_be_shown(folder, env))


def _folder_to_write(existing: str, texts: list[str]) -> Path | None:
    """Return the file that could not be written, or the folder that a new one was to be made in."""
    folders = (os.path.dirname(each) for each in texts if os.path.isdir(os.path.dirname(each)))
    found = max(existing, max(folders, key=len, default=""), key=len)
    return real(found) if len(Path(found).parts) > 2 else None


def _as_typed(path: Path) -> str:
    return f"~/{path.relative_to(home)}" if path.is_relative_to(home := real("~")) else str(path)
