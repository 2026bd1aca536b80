"""Puts prepared files in place, all or none. It is a program of its own, so that it finishes if the app is killed.

It reads its work as JSON, and only renames, which a full disk can undo. It must import nothing of the app.
"""

import contextlib
import json
import os
import subprocess
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

UNCHANGED, HALF_DONE = 2, 3


class Swap:
    def __init__(self) -> None:
        self._undo: list[Callable[[], object]] = []

    def move(self, source: Path, target: Path) -> None:
        source.rename(target)
        self._undo.append(partial(target.rename, source))

    def set_aside(self, path: Path, aside: Path) -> None:
        if os.path.lexists(path):
            self.move(path, aside / str(len(self._undo)))

    def put(self, source: Path, top: Path, name: str, aside: Path) -> None:
        for parent in (top / each for each in reversed(Path(name).parents[:-1])):
            if parent.is_symlink() or not parent.is_dir():
                self.set_aside(parent, aside)
                parent.mkdir()
                self._undo.append(parent.rmdir)
        self.set_aside(top / name, aside)
        self.move(source, top / name)

    def take_back(self) -> None:
        for step in reversed(self._undo):
            step()


def swap(top: str, staging: str, delete: list[str], write: list[str], index: str, last: list[str]) -> int:
    """Rename the staged files and any new index in the folder `index` into place. If `last` fails, undo it all."""
    files, aside, new_index = Path(top), Path(staging, "old"), Path(index, "index")
    real_index, lock = Path(index).with_name("index"), Path(index).with_name("index.lock")
    done = Swap()
    with contextlib.ExitStack() as stack:
        try:
            lock.touch(exist_ok=False)
            stack.callback(lock.unlink, missing_ok=True)
            for name in delete:
                done.set_aside(files / name, aside)
            for name in write:
                done.put(Path(staging, "new", name), files, name, aside)
            if new_index.exists():
                done.set_aside(real_index, Path(index))
                done.move(new_index, real_index)
            if last:
                subprocess.run(last, check=True)
        except (OSError, subprocess.CalledProcessError) as error:
            if isinstance(error, OSError):
                print(f"error: {error.filename2 or error.filename}: {error.strerror}", file=sys.stderr)
            try:
                done.take_back()
            except OSError:
                return HALF_DONE
            return UNCHANGED
    for name in delete:
        with contextlib.suppress(OSError):
            for parent in Path(name).parents[:-1]:
                (files / parent).rmdir()
    return 0


if __name__ == "__main__":
    sys.exit(swap(**json.load(sys.stdin)))
