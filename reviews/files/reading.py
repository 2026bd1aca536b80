"""Reads a worktree's file for the page, with its syntax highlighted."""

import hashlib
import re
from contextlib import suppress
from dataclasses import dataclass, field

from django.utils.safestring import SafeString
from django.utils.translation import gettext as _

from agents.runs.models import IMAGE_TYPES
from agents.worktrees.models import Worktree
from reviews.comments.file_edits import Editable, as_editable
from reviews.diffs.blobs import MAX_BYTES, lines_of
from reviews.diffs.highlighting import as_html, tokenise
from reviews.files.listing import require_readable
from tasks.lib.errors import Invalid
from tasks.lib.plain_files import read_plain

LINES_AT_ONCE = 3000
LINE_RANGE = re.compile(r"([0-9]{1,9})(?:-([0-9]{1,9}))?")


@dataclass
class ShownFile:
    path: str
    content: bytes = field(repr=False)
    # The lines that the address names.
    picked: range

    @classmethod
    def read(cls, worktree: Worktree, path: str, lines: str = "") -> "ShownFile":
        """`lines` is a number or a range such as `10-12`."""
        require_readable(worktree)
        if len(content := read_plain(worktree.path, path, MAX_BYTES)) > MAX_BYTES:
            raise Invalid(_("The file has over 5 MB, which is the limit; open it in your editor."))
        named = LINE_RANGE.fullmatch(lines)
        return cls(path, content, range(int(named[1]), int(named[2] or named[1]) + 1) if named else range(0))

    @property
    def version(self) -> str:
        return hashlib.sha256(self.content).hexdigest()

    @property
    def is_binary(self) -> bool:
        return b"\0" in self.content[:8000]

    @property
    def image_type(self) -> str:
        return IMAGE_TYPES.get(self.path.rpartition(".")[2].lower(), "") if self.is_binary else ""

    def editable(self) -> Editable | None:
        with suppress(Invalid):
            return as_editable(self.content)
        return None

    def page(self) -> "Page":
        """Return the part of the file that holds the first picked line."""
        lines = lines_of(self.content.removeprefix(b"\xef\xbb\xbf").replace(b"\r\n", b"\n"))
        start = max(min(self.picked.start, len(lines)) - 1, 0) // LINES_AT_ONCE * LINES_AT_ONCE
        end = start + LINES_AT_ONCE
        tokens = enumerate(tokenise(self.path, lines[start:end]), start + 1)
        rows = [(number, as_html(each, []), number in self.picked) for number, each in tokens]
        return Page(rows, earlier=start, later=end + 1 if end < len(lines) else 0)


@dataclass
class Page:
    # Each line's number, its HTML, and whether it is picked.
    rows: list[tuple[int, SafeString, bool]]
    # The lines just outside it, or 0 at the file's ends.
    earlier: int
    later: int
