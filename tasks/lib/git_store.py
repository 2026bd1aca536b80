"""Locates Agentic's own store of git objects, which keeps checkpoints out of the user's repositories."""

import re
from pathlib import Path

from django.conf import settings

from tasks.lib.git_dirs import common_dir_of, git_dir_of, read_line

SHA256 = re.compile(r"^\s*objectformat\s*=\s*sha256", re.IGNORECASE | re.MULTILINE)


def store_root() -> Path:
    return Path(settings.DATA_DIR, "checkpoints")


def store_of(folder: str | Path) -> Path:
    """Return the bare repository that holds this folder's checkpoints.

    All repositories with one kind of hash share it, so moving or cloning one loses nothing.
    """
    config = read_line(common_dir_of(git_dir_of(folder)) / "config")
    return store_root() / ("sha256" if SHA256.search(config) else "sha1")


def objects_of(folder: str | Path) -> Path:
    return common_dir_of(git_dir_of(folder)) / "objects"


def seeing_store(folder: str | Path) -> dict[str, str]:
    """Return the environment in which git also sees the store. It is for reading: git writes no object that it sees."""
    objects = store_of(folder) / "objects"
    return borrowing(objects) if objects.is_dir() else {}


def borrowing(objects: Path) -> dict[str, str]:
    quoted = str(objects).replace("\\", "\\\\").replace('"', '\\"')
    return {"GIT_ALTERNATE_OBJECT_DIRECTORIES": f'"{quoted}"'}
