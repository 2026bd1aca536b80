"""Lists the review store's folders and files. No link is followed out of it."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from django.utils.translation import gettext as _

from reviews.options import SDLC_DIR
from tasks.lib.errors import Invalid
from tasks.lib.text import storable

PULLS, FEEDBACK = "pull-requests", "feedback"
MAX_DEPTH, MAX_FILES = 6, 5000
# A file's path in its folder, its time in nanoseconds, its size and its inode. A link has the size -1.
File = tuple[str, int, int, int]


@dataclass(frozen=True)
class Problem:
    # From the store's top.
    path: str
    cause: str


@dataclass(frozen=True)
class Folder:
    """One pull request's folder in the store."""

    root: str
    # From the root.
    place: str
    owner: str
    name: str
    number: int

    @cached_property
    def path(self) -> str:
        return f"{self.root}/{self.place}"

    @property
    def repository(self) -> str:
        return f"{self.owner}/{self.name}" if self.owner else self.name

    def problem(self, name: str, cause: object) -> Problem:
        return Problem(storable(f"{self.place}/{name}".rstrip("/")), str(cause))


def key_of(repository: str, number: int) -> str:
    return f"{repository.lower()}#{number}"


def store_root() -> str | None:
    return str(root) if os.path.isdir(root := SDLC_DIR.get()) else None


def folders(problems: list[Problem] | None = None) -> Iterator[Folder]:
    if not (root := store_root()):
        return
    noted = [] if problems is None else problems
    for first in _folders_in(root, "", noted):
        for second in _folders_in(root, first, noted):
            if second.lower() == PULLS:
                yield from _numbered(root, f"{first}/{second}", "", first, noted)
                continue
            for third in _folders_in(root, f"{first}/{second}", noted, only=PULLS):
                yield from _numbered(root, f"{first}/{second}/{third}", first, second, noted)


def find_folder(repository: str, number: int) -> Folder | None:
    """Find a pull request's folder, in its exact letter case or else in any. One with no owner fits any owner."""
    found = [each for each in folders() if each.number == number]
    exact = (each for each in found if each.repository == repository)
    alike = (each for each in found if each.repository.lower() == repository.lower())
    ownerless = (each for each in found if not each.owner and each.name.lower() == repository.lower().partition("/")[2])
    return next(exact, None) or next(alike, None) or next(ownerless, None)


def folder_to_write(repository: str, number: int) -> Folder:
    if found := find_folder(repository, number):
        return found
    owner, _slash, name = repository.partition("/")
    new = Folder(str(SDLC_DIR.get()), f"{owner}/{name}/{PULLS}/{number}", owner, name, number)
    if not is_inside(new.path, new.root) or owner.startswith(".") or name.startswith("."):
        raise Invalid(
            _("The store cannot hold %(name)s: its folder would be hidden, or outside it.") % {"name": repository}
        )
    return new


def files_in(folder: Folder, below: str = "") -> tuple[File, ...]:
    """List the files of a folder and its subfolders, or raise `OSError`."""
    found: list[File] = []
    waiting = [below]
    while waiting and len(found) <= MAX_FILES:
        prefix = waiting.pop()
        with os.scandir(f"{folder.path}/{prefix}") as entries:
            for entry in entries:
                if entry.name[0] == ".":
                    continue
                if entry.is_dir(follow_symlinks=False):
                    waiting += [f"{prefix}{entry.name}/"] if prefix.count("/") < MAX_DEPTH else []
                    continue
                try:
                    facts = entry.stat()
                    found.append(
                        (
                            prefix + entry.name,
                            facts.st_mtime_ns,
                            -1 if entry.is_symlink() else facts.st_size,
                            facts.st_ino,
                        )
                    )
                except OSError:  # It has just been replaced, or is a link to nothing.
                    found += [(prefix + entry.name, 0, -1, 0)] if entry.is_symlink() else []
    return tuple(sorted(found))


def is_inside(path: str, folder: str) -> bool:
    return os.path.realpath(path).startswith(os.path.realpath(folder) + os.sep)


def _numbered(root: str, place: str, owner: str, name: str, problems: list[Problem]) -> Iterator[Folder]:
    for each in _folders_in(root, place, problems):
        if each.isascii() and each.isdigit() and len(each) < 10:
            yield Folder(root, f"{place}/{each}", storable(owner), storable(name), int(each))


def _folders_in(root: str, place: str, problems: list[Problem], only: str = "") -> list[str]:
    try:
        with os.scandir(f"{root}/{place}") as entries:
            found = [
                each for each in entries if each.name[0] != "." and only in ("", each.name.lower()) and each.is_dir()
            ]
    except OSError as error:
        problems.append(Problem(storable(place or "."), _("It cannot be read: %(cause)s.") % {"cause": error.strerror}))
        return []
    outside = {each.name for each in found if each.is_symlink() and not is_inside(each.path, root)}
    problems += [
        Problem(storable(f"{place}/{each}".lstrip("/")), _("It is a link that leads out of the store."))
        for each in outside
    ]
    return sorted(each.name for each in found if each.name not in outside)
