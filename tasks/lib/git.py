"""Runs git, with the settings that keep a repository's hooks, filters and submodules from running unasked."""

import functools
import os
import re
import subprocess
import time
from pathlib import Path

from django.utils.translation import gettext as _

from tasks.lib import git_filters
from tasks.lib.git_dirs import OWNER_FILE, common_dir_of, git_dir_of, read_line
from tasks.lib.git_errors import GitError, failure_of
from tasks.lib.git_store import seeing_store
from tasks.lib.transactions import require_no_transaction

TIME_LIMIT = 600
# The mode of a submodule in a tree or an index.
GITLINK = "160000"
# Keeps git from calling a remote for an object that is missing.
OFFLINE = {"GIT_ALLOW_PROTOCOL": "none"}
SHIM = Path(__file__).with_name("git_shim")
# Inherited from a hook or an editor, these would point git at another repository.
REPOSITORY_VARIABLES = frozenset(
    {"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY", "GIT_PREFIX"}
)
# These commands only show content, so they also see the checkpoints and the uncommitted work in Agentic's own store.
SHOWING_COMMANDS = frozenset({"cat-file", "diff", "diff-tree", "ls-tree"})
# A command that reads every worktree fails while anyone is adding one, which takes a moment.
HALF_MADE_WORKTREE = re.compile(rb"\bworktrees/[^/\s]+/(HEAD|commondir)(\s|:|$)")
PAUSES = (0.05, 0.2, 0.5, 1)
# With `submodule.recurse`, git would obey the config of each submodule, and fail on one that is still empty.
SETTINGS = ("core.fsmonitor=false", "submodule.recurse=false")
READS_NO_FILE = frozenset({"config", "rev-parse", "update-ref", "symbolic-ref", "branch", "commit-tree", "merge-base"})
# A newer git also finds hooks in its config.
WITHOUT_HOOKS = (
    f"core.hooksPath={os.devnull}",
    *(f"hook.{event}.enabled=false" for event in ("post-checkout", "post-index-change", "reference-transaction")),
)


def run_git(
    folder: str | Path, *arguments: str, env: dict[str, str] | None = None, hooks: bool = False, stdin: str = ""
) -> subprocess.CompletedProcess[bytes]:
    """Run git and return the result, whatever its exit code. The repository's hooks run only when asked for."""
    require_no_transaction("git")
    for pause in PAUSES:
        result = _run_once(folder, arguments, env, hooks, stdin)
        if not (result.returncode and HALF_MADE_WORKTREE.search(result.stderr)):
            return result
        time.sleep(pause)
    return _run_once(folder, arguments, env, hooks, stdin)


def _run_once(
    folder: str | Path, arguments: tuple[str, ...], env: dict[str, str] | None, hooks: bool, stdin: str
) -> subprocess.CompletedProcess[bytes]:
    stored = seeing_store(folder) if _command_in(arguments) in SHOWING_COMMANDS else {}
    try:
        return subprocess.run(
            git_command(folder, *arguments, hooks=hooks),
            env=git_environment() | without_inner_repositories(arguments) | stored | (env or {}),
            input=os.fsencode(stdin),
            capture_output=True,
            timeout=TIME_LIMIT,
        )
    except FileNotFoundError:
        raise GitError(_("git is not installed; install it and try again.")) from None
    except subprocess.TimeoutExpired:
        raise GitError(_("git %(command)s did not finish in ten minutes.") % {"command": arguments[0]}) from None


def commands_in_config(folder: str | Path, pattern: str) -> dict[str, str]:
    """Return the values of the settings whose keys match `pattern`."""
    entries = ask_git(folder, "config", "-z", "--get-regexp", pattern).split("\0")[:-1]
    return dict(entry.partition("\n")[::2] for entry in entries)


def _safe_filters(folder: str | Path, command: str) -> list[str]:
    if command in READS_NO_FILE or not ((git_dir := git_dir_of(folder)) / OWNER_FILE).exists():
        return []
    return _redirected_filters(git_dir, read_line(common_dir_of(git_dir) / "config"), time.monotonic() // 5)


@functools.lru_cache(maxsize=64)
def _redirected_filters(git_dir: Path, _own_config: str, _period: float) -> list[str]:
    """Return the settings that redirect a worktree's filters. The last two arguments only renew the cache."""
    return git_filters.redirected(commands_in_config(git_dir, git_filters.COMMANDS), git_dir)


def git_command(folder: str | Path, *arguments: str, hooks: bool = False) -> list[str]:
    settings = (*SETTINGS, *(() if hooks else WITHOUT_HOOKS), *_safe_filters(folder, _command_in(arguments)))
    config = [word for each in settings for word in ("-c", each)]
    return ["git", "-C", str(folder), *config, *arguments]


def without_inner_repositories(arguments: tuple[str, ...]) -> dict[str, str]:
    """Return the environment that keeps git out of the repositories inside a worktree.

    There, `add`, `status` and `diff` would run `git status`, and with it the filters of a config that an agent can
    write from its sandbox. `git add` has no option against that, so it gets a git that declines.
    """
    if _command_in(arguments) not in ("add", "status", "diff"):
        return {}
    return {"GIT_EXEC_PATH": str(SHIM), "AGENTIC_GIT_PATH": os.environ.get("PATH", os.defpath)}


def _command_in(arguments: tuple[str, ...]) -> str:
    return next((each for each in arguments if re.fullmatch("[a-z][a-z-]+", each)), "")


def git_environment() -> dict[str, str]:
    inherited = {name: value for name, value in os.environ.items() if name not in REPOSITORY_VARIABLES}
    # Git speaks English, since its errors are recognised by their words.
    return inherited | {"GIT_TERMINAL_PROMPT": "0", "GIT_OPTIONAL_LOCKS": "0", "LANGUAGE": "en"}


def git(
    folder: str | Path, *arguments: str, env: dict[str, str] | None = None, hooks: bool = False, stdin: str = ""
) -> str:
    """Run git in `folder` and return its output."""
    result = run_git(folder, *arguments, env=env, hooks=hooks, stdin=stdin)
    if result.returncode:
        raise failure_of(_command_in(arguments), result.stderr, folder)
    return os.fsdecode(result.stdout).removesuffix("\n")


def ask_git(
    folder: str | Path, *arguments: str, env: dict[str, str] | None = None, hooks: bool = False, stdin: str = ""
) -> str:
    """Run git and return its output, or "" if it fails."""
    try:
        return git(folder, *arguments, env=env, hooks=hooks, stdin=stdin)
    except GitError:
        return ""


def resolve_commit(folder: str | Path, revision: str) -> str:
    return ask_git(folder, "rev-parse", "--verify", "--quiet", "--end-of-options", f"{revision}^{{commit}}")
