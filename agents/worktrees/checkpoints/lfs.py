"""The content of Git LFS files that nobody has staged. It stays in Agentic's store until a checkout needs it."""

import os
import re
import shutil
import tempfile
from pathlib import Path

from tasks.lib.git import ask_git, git
from tasks.lib.git_dirs import common_dir_of, git_dir_of
from tasks.lib.git_store import store_root

POINTER = re.compile(r"^oid sha256:([0-9a-f]{64})$", re.MULTILINE)
POINTER_BYTES = range(100, 1024)


def storage() -> Path:
    return store_root() / "lfs"


def is_used() -> bool:
    return (storage() / "objects").is_dir()


def hand_over(folder: str, objects: list[str]) -> None:
    """Copy what these git objects point to into the repository, if only the store has it."""
    theirs = common_dir_of(git_dir_of(folder)) / "lfs"
    if not objects or not is_used():
        return
    theirs = theirs.parent / (ask_git(folder, "config", "lfs.storage") or theirs.name)
    for name in pointed_to(folder, objects):
        place = Path("objects", name[:2], name[2:4], name)
        if (storage() / place).exists() and not (theirs / place).exists():
            (theirs / place).parent.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=theirs) as scratch:
                os.replace(shutil.copy(storage() / place, scratch), theirs / place)


def pointed_to(folder: str | Path, objects: list[str], env: dict[str, str] | None = None) -> set[str]:
    facts = git(folder, "cat-file", "--buffer", "--batch-check", env=env, stdin="\n".join([*objects, ""]))
    rows = (line.split() for line in facts.splitlines())
    small = [row[0] for row in rows if row[-2] == "blob" and int(row[-1]) in POINTER_BYTES]
    return set(POINTER.findall(git(folder, "cat-file", "--buffer", "--batch", env=env, stdin="\n".join([*small, ""]))))
