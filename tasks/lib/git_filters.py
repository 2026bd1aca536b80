"""Keeps the user's git filters from running an agent's files.

Git runs a filter at the top of the worktree, where `./clean.sh` or `python -m strip` is whatever an agent left there.
In a worktree of Agentic's, a filter gets its scripts from the user's own checkout, as a hook does.
"""

import re
import shlex
from pathlib import Path

from tasks.lib.git_dirs import OWNER_FILE, common_dir_of, git_dir_of, read_line

COMMANDS = r"^filter\..*\.(clean|smudge|process)$"
# Programs on the PATH that run nothing of the worktree.
SELF_CONTAINED = re.compile(r"""["']?(/[^"']*/)?git-(lfs|crypt)["']? [\w %=-]*""")
TOP = re.compile(r"\$\(git rev-parse --show-toplevel\)|`git rev-parse --show-toplevel`")
RELATIVE_PATH = re.compile(r"""(?<![^\s;|&(<])(["']?)([\w.@+-]+(?:/[\w.@+-]+)*)\1(?![^\s;|&)])""")
OF_THE_WORKTREE = "GIT_DIR GIT_WORK_TREE GIT_INDEX_FILE GIT_COMMON_DIR GIT_OBJECT_DIRECTORY GIT_PREFIX"


def redirected(commands: dict[str, str], git_dir: Path) -> list[str]:
    """Return settings, as `key=value`, that replace the filters' `commands` in the worktree of `git_dir`."""
    foreign = {key: each for key, each in commands.items() if each and not SELF_CONTAINED.fullmatch(each)}
    checkout = _users_checkout(git_dir) if foreign else git_dir
    return [f"{key}={_from_checkout(key, command, checkout)}" for key, command in foreign.items()]


def _from_checkout(key: str, command: str, checkout: Path) -> str:
    def quoted(path: Path) -> str:
        return shlex.quote(str(path)) if key.endswith(".process") else shlex.quote(str(path)).replace("%", "%%")

    def as_absolute(word: re.Match[str]) -> str:
        is_script = "/" in word[2] or "." in word[2]
        return quoted(checkout / word[2]) if is_script and (checkout / word[2]).is_file() else word[0]

    if "%f" not in command:
        return f"cd {quoted(checkout)} || exit; unset {OF_THE_WORKTREE}; {command}"
    # The filter may read the file by that name, so it stays in the worktree.
    command = TOP.sub("${AGENTIC_CHECKOUT}", RELATIVE_PATH.sub(as_absolute, command))
    return f"export PYTHONSAFEPATH=1 AGENTIC_CHECKOUT={quoted(checkout)}; {command}"


def _users_checkout(git_dir: Path) -> Path:
    """Return the top of the user's files, or the git folder if they have none. No agent writes there."""
    common = common_dir_of(git_dir)
    if git_dir == common:
        return common
    config = read_line(common / "config")
    if moved := re.search(r'(?m)^\s*worktree = "?(.+?)"?$', config):  # As in a submodule.
        return common / moved[1]
    if git_dir_of(common.parent) == common and "bare = true" not in config:
        return common.parent
    theirs = (
        each.parent for each in sorted(common.glob("worktrees/*/gitdir")) if not (each.parent / OWNER_FILE).exists()
    )
    return next(((each / read_line(each / "gitdir")).parent for each in theirs), common)
