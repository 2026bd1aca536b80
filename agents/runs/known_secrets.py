"""The secrets that are masked in what agents and commands print."""

import os
import re
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from django.conf import settings

from agents.harnesses.models import Harness
from agents.processes.models import Process
from agents.runs.models import Run
from agents.toolchains.env_files import env_files_in, read_env_file
from agents.worktrees.layout import files_of, user_checkout
from agents.worktrees.models import Recipe
from agents.worktrees.recipes import files_to_copy
from tasks.lib.errors import Refused
from tasks.lib.git_dirs import common_dir_of, git_dir_of, read_line
from tasks.lib.masking import Mask
from tasks.lib.secrets import logins_in, looks_random
from tasks.models import Repository

Variables = set[tuple[str, str]]

# Higher areas add the credentials that they store.
STORED: list[Callable[[], Iterable[str]]] = []
# An agent can write its own `.env`, and must not hide a command from its transcript or from a gate by that.
ONE_WORD = re.compile(r"[^\s;|&<>()`]{1,4096}")
MOST_FROM_A_COPY = 200


def mask_for_run(run: Run, env: Mapping[str, str], token: str) -> Mask:
    session = run.session
    repositories = [session.worktree.repository] if session.worktree else []
    repositories += Repository.objects.filter(task_links__task=run.task_id or 0)
    folder = session.checkout or session.cwd
    return mask_for(folder, repositories, env, [token])


def mask_for_process(process: Process, env: Mapping[str, str]) -> Mask:
    env = {**process.env, **env}
    repositories = [process.worktree.repository] if process.worktree else []
    repositories = repositories or list(Repository.objects.filter(path=env.get("AGENTIC_REPOSITORY", process.cwd)))
    return mask_for(env.get("AGENTIC_WORKTREE") or process.cwd, repositories, env)


def mask_for(folder: str, repositories: Iterable[Repository], env: Mapping[str, str], more: Iterable[str] = ()) -> Mask:
    """Return the mask for a program that runs in `folder` with `env`. It asks git, so call it outside a transaction."""
    secrets = {str(settings.OWNER_TOKEN), settings.SECRET_KEY, *more, *(each for read in STORED for each in read())}
    variables = {*settings.ENVIRONMENT.items(), *env.items(), *read_env_file(settings.DATA_DIR / ".env")}
    variables |= {each for own in Harness.objects.values_list("env", flat=True) for each in own.items()}
    names, in_files = {".env", ".env.local"}, Variables()
    listed = False
    for repository in dict.fromkeys(repositories):
        with suppress(Refused, OSError):  # It was moved, which the run itself reports.
            secrets |= logins_in(read_line(common_dir_of(git_dir_of(repository.path)) / "config"))
            if checkout := user_checkout(repository.path):
                top, listed = files_of(checkout), True
                names.update(found := env_files_in(top, _files_to_copy(repository)))
                in_files.update(*(read_env_file(Path(top, name)) for name in found))
    if folder:
        in_files |= _in_a_copy(folder, names if listed else names.union(env_files_in(folder)), in_files)
    return Mask(secrets | {value for _name, value in in_files if looks_random(value)}, variables | in_files)


def _files_to_copy(repository: Repository) -> str:
    try:
        return files_to_copy(Recipe.of(repository))
    except Refused:  # Making a worktree reports that.
        return ""


def _in_a_copy(folder: str, names: set[str], known: Variables) -> Variables:
    """Read more secrets from a worktree's env files, which may be older than the user's or filled in by a setup."""
    paths = (Path(os.path.realpath(folder), name) for name in names)
    # A link could lead to a file that the agent may not read.
    found = {each for path in paths if os.path.realpath(path) == str(path) for each in read_env_file(path)} - known
    words = [(name, line) for name, value in sorted(found) for line in value.splitlines() if ONE_WORD.fullmatch(line)]
    return set(words[:MOST_FROM_A_COPY])
