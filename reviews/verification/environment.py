"""Digests what a setup or a check depends on besides its files, to tell whether an earlier result still counts."""

import hashlib
import json
import os
import shutil
from collections.abc import Iterable

from agents.confinement.policy import for_work
from agents.processes.environment import inherited_environment
from agents.toolchains.table import TOOLCHAINS
from agents.worktrees.models import Recipe, Worktree
from agents.worktrees.recipes import originals_to_copy
from reviews.verification.integrity.command_tracer import WORD

RUNTIMES = ("python", "python3", "node", "bash", *(row.program for row in TOOLCHAINS))


def environment_of(worktree: Worktree, commands: Iterable[str] = ()) -> str:
    """Digest the recipe, the sandbox, the variables, the copied files and the programs that the commands name."""
    recipe, variables = Recipe.of(worktree.repository), inherited_environment()
    words = {word for command in (recipe.setup, *commands) for word in WORD.findall(command)}
    names = sorted({*RUNTIMES, *(word for word in words if "/" not in word)})
    programs = filter(None, (shutil.which(name, path=variables["PATH"]) for name in names))
    return digest_of(
        [
            [recipe.setup, recipe.teardown, recipe.allowances, str(for_work(worktree, worktree.task_id))],
            variables,
            [_version_of(path) for path in (*programs, *originals_to_copy(recipe))],
        ]
    )


def digest_of(facts: object) -> str:
    return hashlib.sha256(json.dumps(facts, sort_keys=True).encode()).hexdigest()


def _version_of(path: str) -> tuple[str, int, int]:
    try:
        status = os.stat(path)
    except OSError:  # A link that leads nowhere.
        return path, 0, 0
    return os.path.realpath(path), status.st_size, status.st_mtime_ns
