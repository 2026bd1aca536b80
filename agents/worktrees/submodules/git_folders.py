"""Copies a submodule's git folder. Its objects become hard links, so the copy costs little and stands alone."""

import contextlib
import os
import re
import shutil
from collections.abc import Iterator
from pathlib import Path

from agents.worktrees import git_crypt
from tasks.lib.git_dirs import read_line

# Not its index, its logs, or an operation that is under way.
COPIED = ("HEAD", "config", "packed-refs", "refs", "reftable", "shallow", "hooks", "info/exclude", git_crypt.KEYS)
OBJECT_FILE = re.compile(r"[0-9a-f]{2}/[0-9a-f]{38,62}|pack/[\w-]+\.(pack|idx|rev|promisor)")


def copy_repository(source: Path, target: Path) -> None:
    for name in ("refs", "objects/pack", "objects/info"):
        (target / name).mkdir(parents=True)
    copy_parts(source, target, *COPIED)
    for objects in _object_folders(source / "objects"):
        for file in files_in(objects):
            if OBJECT_FILE.fullmatch(name := str(file.relative_to(objects))):
                _link(file, target / "objects" / name)
    for file in files_in(source / "lfs/objects"):
        _link(file, target / file.relative_to(source))


def copy_parts(source: Path, target: Path, *names: str) -> None:
    for file in (file for name in names for file in files_in(source / name) if file.suffix != ".lock"):
        (copy := target / file.relative_to(source)).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(file, copy)


def files_in(path: Path) -> Iterator[Path]:
    """Yield the plain files at or under `path`. A link is not followed, since an agent may have left it."""
    if Path(os.path.realpath(path)) != path:
        return
    found = (Path(folder, name) for folder, _folders, names in os.walk(path) for name in names)
    yield from (each for each in (path, *found) if each.is_file() and not each.is_symlink())


def _object_folders(objects: Path) -> list[Path]:
    """Return a folder of objects, and those that it borrows from."""
    folders = [objects]
    for each in folders:
        named = (Path(os.path.realpath(each / line)) for line in read_line(each / "info/alternates").splitlines())
        folders += [other for other in named if other not in folders]
    return folders


def _link(file: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    with contextlib.suppress(FileExistsError):
        try:
            os.link(file, target)
        except OSError:  # It is on another disk, or another user's.
            if not target.exists():
                shutil.copy(file, target)
