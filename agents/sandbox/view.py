"""What a sandbox shows of the machine: a list of mounts, of which the deepest above a path decides."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum, auto
from itertools import accumulate
from pathlib import Path


class Mode(Enum):
    READ = auto()
    WRITE = auto()
    # An empty folder, whose content is gone when the sandbox ends.
    EMPTY = auto()
    # A symbolic link to `source`, in an empty folder.
    LINK = auto()


@dataclass(frozen=True)
class Mount:
    path: Path
    mode: Mode
    source: Path


def real(path: str | Path) -> Path:
    return Path(os.path.realpath(os.path.expanduser(path)))


class View:
    def __init__(self) -> None:
        self._mounts: dict[Path, Mount] = {}

    def put(self, path: Path, mode: Mode, source: Path | None = None) -> None:
        self._mounts[path] = Mount(path, mode, source or path)

    def has(self, path: Path) -> bool:
        return path in self._mounts

    def hide(self, path: str | Path) -> None:
        if os.path.isdir(place := real(path)):
            self.put(place, Mode.EMPTY)
            self._keep_links_to(path)
        elif os.path.exists(place) and self.mode_at(place) != Mode.EMPTY:
            self.put(place, Mode.READ, Path(os.devnull))

    def show(self, path: str | Path, mode: Mode = Mode.READ) -> bool:
        """Show a path. Decline one that was hidden by name, or that lies behind a link which the sandbox could make."""
        if not os.path.exists(os.path.expanduser(path)):
            return False
        if (place := real(path)) in self._mounts or not self._keep_links_to(path):
            return False
        if self.mode_at(place) not in (mode, Mode.WRITE):
            self.put(place, mode)
        return True

    def protect(self, path: Path) -> None:
        """Make part of a writable folder read-only. Its parents become mount points, which cannot be renamed."""
        if os.path.exists(place := real(path)) and self.mode_at(place) == Mode.WRITE:
            for parent in place.parents:
                if parent in self._mounts:
                    break
                self.put(parent, Mode.WRITE)
            self.put(place, Mode.READ)

    def hides(self, path: Path) -> bool:
        """Return whether the machine's file at `path` is out of sight. A folder with something shown in it is not."""
        if (mount := self._mounts.get(path)) and mount.source == Path(os.devnull):
            return True
        return self.mode_at(path) == Mode.EMPTY and not any(
            each.path.is_relative_to(path) for each in self._mounts.values() if each.mode != Mode.EMPTY
        )

    def mode_at(self, path: Path) -> Mode:
        return next((self._mounts[each].mode for each in (path, *path.parents) if each in self._mounts), Mode.READ)

    def __iter__(self) -> Iterator[Mount]:
        """Yield each mount after those above it. A link is needed only where the real one is hidden."""
        for mount in sorted(self._mounts.values(), key=lambda each: each.path):
            if mount.mode != Mode.LINK or self.mode_at(mount.path.parent) == Mode.EMPTY:
                yield mount

    def _keep_links_to(self, path: str | Path) -> bool:
        """Recreate the links on the way to a path. Return False if one of them is writable."""
        steps = accumulate(Path(os.path.expanduser(path)).parts, os.path.join)
        for step in map(Path, filter(os.path.islink, steps)):
            link = real(step.parent) / step.name
            if self.mode_at(link.parent) == Mode.WRITE:
                return False
            self.put(link, Mode.LINK, real(link))
            if not self._keep_links_to(link.parent / os.readlink(link)):
                return False
        return True
