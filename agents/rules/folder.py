"""The folder that an agent works in, and whether a command's words stay inside it."""

import glob
import os
import re
from collections.abc import Iterable
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cached_property
from itertools import islice
from pathlib import Path

from agents.acp.policy import is_control_file
from agents.acp.shell import Word

MOST_MATCHES = 5000


@dataclass
class Folder:
    path: str
    # The agent's variables.
    env: dict[str, str]
    # It is a task's worktree, so its index and its branch are the agent's own.
    is_worktree: bool = False

    @cached_property
    def root(self) -> Path:
        return Path(os.path.realpath(self.path))

    def text_of(self, word: Word) -> str:
        return self.env.get("HOME", os.path.expanduser("~")) + word.text[1:] if word.starts_at_home else word.text

    def holds(self, path: Path) -> bool:
        """Return whether a path is inside, as written and with its links followed."""
        return self._as_written(path).is_relative_to(self.root) and self._real(path).is_relative_to(self.root)

    def may_read(self, text: str, cwds: Iterable[Path]) -> bool:
        """Return whether an argument names nothing outside. A pattern such as `/api/users` names nothing at all."""
        if (top := re.match(r"/[^/.][^/]*", text)) and not os.path.lexists(top[0]) and "/.." not in text:
            return True
        return text == os.devnull or all(self.holds(cwd / text) for cwd in cwds)

    def may_write(self, text: str, cwds: Iterable[Path]) -> bool:
        paths = [cwd / text for cwd in cwds]
        return all(self.holds(each) and not is_control_file(self._real(each).relative_to(self.root)) for each in paths)

    def enter(self, text: str, cwd: Path) -> Path | None:
        """Return where `cd` leads, or None if that is outside or behind a link, from where `..` has two meanings."""
        place = self._real(cwd / text)
        return place if place == self._as_written(cwd / text) and place.is_relative_to(self.root) else None

    def expand(self, word: Word, cwds: Iterable[Path]) -> list[str] | None:
        """Return all that a word may become, or None if that cannot be told."""
        text = self.text_of(word)
        if not word.is_glob:
            return [text]
        may_climb = any(part.startswith(".") and part != ".." and fnmatchcase("..", part) for part in text.split("/"))
        if may_climb or not all(self.holds(cwd / text) for cwd in cwds):
            return None
        pattern = text.replace("[", "[[]")
        matches = (each for cwd in cwds for each in glob.iglob(pattern, root_dir=cwd, include_hidden=True))
        found = list(islice(matches, MOST_MATCHES))
        return [text, *found] if len(found) < MOST_MATCHES else None

    def has_program(self, name: str, cwds: Iterable[Path]) -> bool:
        """Return whether the name may start a file of this folder's, in place of the system's program."""
        on_path = (cwd / each for each in ["", *self.env.get("PATH", "").split(os.pathsep)] for cwd in cwds)
        found = [each / name for each in on_path if os.path.isfile(each / name)]
        return any(self._real(path).is_relative_to(self.root) for each in found for path in (each, each.parent))

    def _as_written(self, path: Path) -> Path:
        path = Path(os.path.normpath(path))
        return self.root / path.relative_to(self.path) if path.is_relative_to(self.path) else path

    def _real(self, path: Path) -> Path:
        return Path(os.path.realpath(path))
