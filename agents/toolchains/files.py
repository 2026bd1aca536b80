"""Reads a project's files, from a commit or from a folder."""

import json
import os
import tomllib
from collections.abc import Callable, Iterable
from functools import cache
from pathlib import Path

from django.utils.translation import gettext as _

from tasks.lib.errors import Invalid
from tasks.lib.git import git, run_git

MAX_FILE = 2_000_000


class ProjectFiles:
    """The files in one folder of a repository and below it, named from that folder."""

    def __init__(self, names: Iterable[str], read: Callable[[str], bytes], folder: str = "") -> None:
        self.names, self.read, self.folder = frozenset(names), read, folder

    @classmethod
    def at_commit(cls, store: str, commit: str) -> "ProjectFiles":
        names = git(store, "ls-tree", "-r", "-z", "--name-only", "--full-tree", commit).split("\0")[:-1]
        return cls(names, cache(lambda path: run_git(store, "cat-file", "blob", f"{commit}:{path}").stdout))

    @classmethod
    def in_folder(cls, folder: str) -> "ProjectFiles":
        """Return the files at a folder's top and in its `bin`."""

        def read(path: str) -> bytes:
            with open(os.path.join(folder, path), "rb") as file:
                return file.read(MAX_FILE + 1)

        found = (path for pattern in ("*", "bin/*") for path in Path(folder).glob(pattern) if path.is_file())
        return cls((str(path.relative_to(folder)) for path in found), read)

    def under(self, folder: str) -> "ProjectFiles":
        start = f"{folder}/" if folder else ""
        return ProjectFiles((each[len(start) :] for each in self.names if each.startswith(start)), self.read, folder)

    def __contains__(self, name: str) -> bool:
        return name in self.names

    def first(self, *names: str) -> str:
        return next((name for name in names if name in self), "")

    def path(self, name: str) -> str:
        """Return a file's path from the top of the repository."""
        return os.path.join(self.folder, name)

    def text(self, name: str) -> str:
        content = self.read(self.path(name)) if name in self else b""
        if len(content) > MAX_FILE:
            raise Invalid(_("%(path)s is over 2 MB, so it was not read.") % {"path": self.path(name)})
        return content.decode(json.detect_encoding(content), "replace").replace("\r\n", "\n")

    def parsed(self, name: str) -> object:
        """Return the content of a JSON or TOML file, or None if there is none."""
        try:
            return (json.loads if name.endswith(".json") else tomllib.loads)(self.text(name)) if name in self else None
        except (ValueError, RecursionError) as error:
            facts = {"path": self.path(name), "cause": error}
            raise Invalid(_("%(path)s cannot be read (%(cause)s); mend it and commit that.") % facts) from None


def table_at(document: object, *keys: str) -> dict[str, object]:
    """Return the table at that place in a parsed file, or an empty one."""
    for key in keys:
        document = document.get(key) if isinstance(document, dict) else None
    return document if isinstance(document, dict) else {}
