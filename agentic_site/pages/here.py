"""Finds the repository and the task that a folder belongs to, for commands that are run in it."""

import contextlib
from pathlib import Path

from agents.worktrees.models import Worktree
from tasks.models import Repository


def locate(folder: str) -> dict[str, int | None]:
    places = [Path(folder), *Path(folder).parents][-100:]
    if worktree := Worktree.objects.active().filter(path__in=places).first():
        return {"task_id": worktree.task_id, "repository_id": worktree.repository_id}
    found = Repository.objects.filter(path__in=[*places, *_main_checkouts(places)])
    nearest = max(found, key=lambda repository: len(repository.path), default=None)
    return {"task_id": None, "repository_id": nearest.pk if nearest else None}


def _main_checkouts(places: list[Path]) -> list[Path]:
    """Return the folders that may be the repository of a user's own worktree, by following its .git file."""
    for place in places:
        with contextlib.suppress(OSError, ValueError):
            if (place / ".git").is_file():
                with (place / ".git").open() as pointer:
                    return list((place / pointer.readline(4096).removeprefix("gitdir:").strip()).resolve().parents)
    return []
