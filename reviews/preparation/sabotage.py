"""Breaks a scratch worktree's source, to show that a check can fail."""

import os
import re
from fnmatch import fnmatchcase
from pathlib import Path

from agents.worktrees.setup_state import INPUTS
from tasks.lib.git import git

NONSENSE = b")]} Agentic broke this file, to see whether the checks notice. {[(\n"
SOURCE = re.compile(
    r"\.(pyx?|[cm]?[jt]sx?|vue|svelte|astro|rs|go|c|cc|cpp|cxx|h|hpp|java|kt|scala|rb|php|swift|cs|exs?|hs|lua|zig)$"
)
# These stay whole, so that a check which fails has read the source, and has not merely failed to start.
TESTS = re.compile(
    r"(^|/)(_*(tests?|specs?|testing|e2e|mocks|fixtures)_*/|tests?[._][^/]*$|[^/]*[._-](test|spec)s?(-d)?\.\w+$)"
)
TOOLING = re.compile(
    r"(^|/)(\.|(scripts|tools|ci)/|[^/]*\.(config|conf|preset|setup)\.[^/]+$|(GNUm|[Mm])akefile$|[^/]*\.(mk|toml|ini|cfg)$"
    r"|(setup|conftest|noxfile|manage|runtests|build|gulpfile|Gruntfile|hatch_build)\.\w+$)"
)


def break_source(top: str, folder: str, command: str) -> bool:
    """Overwrite the source in `folder`, or failing that its other files. Return whether any was overwritten."""
    names = git(top, "--literal-pathspecs", "ls-files", "-z", "--", folder or ".").split("\0")[:-1]
    files = [name for name in names if _is_plain_file(top, name) and not _is_tooling(name, command)]
    others = [name for name in files if not TESTS.search(name)]
    tiers = (list(filter(SOURCE.search, others)), list(filter(SOURCE.search, files)), others)
    for name in (chosen := next(filter(None, tiers), [])):
        Path(top, name).write_bytes(NONSENSE)
    return bool(chosen)


def _is_tooling(name: str, command: str) -> bool:
    is_run = (
        re.search(rf"(^|[;&|] *|\b(\w*sh|python\d?|node|bun) +)(\./)?{re.escape(name)}(\s|$)", command)
        if name in command
        else None
    )
    return bool(is_run or TOOLING.search(name)) or any(fnmatchcase(os.path.basename(name), each) for each in INPUTS)


def _is_plain_file(top: str, name: str) -> bool:
    """Return whether a name is a file that no link leads to, since a link may lead out of the worktree."""
    path = os.path.join(os.path.realpath(top), name)
    return os.path.realpath(path) == path and os.path.isfile(path)
