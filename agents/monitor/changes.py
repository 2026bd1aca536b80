"""What has changed in a session's folder, which need not be a worktree of ours."""

import contextlib
import os
import re
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from django.utils.translation import gettext as _

from agents.worktrees.bases import fork_point
from agents.worktrees.checkpoints.content import working_tree
from agents.worktrees.checkpoints.store import saving_git
from agents.worktrees.models import Worktree
from tasks.lib.errors import Refused
from tasks.lib.git import GitError, git, resolve_commit
from tasks.lib.text import clip, storable

PATCH_LENGTH, FILES_LENGTH = 500_000, 6000
HUNK = re.compile(r"@@ -(\d+)(?:,\d+)? \+(\d+)")
KINDS = {"+": "added", "-": "removed", " ": "same"}


class Line(NamedTuple):
    # "added", "removed" or "same"; blank for one that is no code, such as a hunk's heading.
    kind: str
    text: str
    # In the old file for a removed line, and else in the new one.
    number: int = 0


@dataclass
class Changes:
    base: str = ""
    files: str = ""
    patch: str = ""
    is_cut: bool = False
    # Why there is no diff to give.
    problem: str = ""

    def by_file(self) -> list[dict[str, object]]:
        """Split the patch by file, each with its numbered lines."""
        return [_file(part) for part in re.split(r"(?m)^diff --git ", self.patch)[1:]]


def changes_in(checkout: str, length: int = PATCH_LENGTH) -> Changes:
    """Diff the checkout, new files too: a task's worktree against where it left its base, any other against HEAD."""
    if not checkout:
        return Changes(problem=_("The folder is not under git, so there is no diff."))
    worktree = Worktree.objects.active().filter(path=checkout).first()
    try:
        base = head = resolve_commit(checkout, "HEAD") or saving_git(checkout, "mktree")
        with contextlib.suppress(Refused):  # Its base may be gone.
            base = fork_point(worktree, head) if worktree else head
        diff = ["-c", "core.quotePath=false", "diff-tree", "-r", "-M", base, working_tree(checkout)]
        with tempfile.NamedTemporaryFile() as file:  # So that a huge diff is never in memory.
            git(checkout, *diff, "--patch", f"--output={file.name}")
            patch, is_cut = file.read(length).decode(errors="replace"), os.path.getsize(file.name) > length
        files = clip(git(checkout, *diff, "--stat=160"), FILES_LENGTH)
    except GitError as error:
        return Changes(problem=_("The diff could not be read: %(cause)s") % {"cause": error})
    return Changes(base[:12], storable(files), storable(patch.rstrip("\n")), is_cut)


def _file(part: str) -> dict[str, object]:
    head, mark, hunks = part.rstrip("\n").partition("\n@@")
    names, _newline, facts = head.partition("\n")
    signs = [line[:1] for line in hunks.split("\n")]
    same = re.fullmatch(r'"?a/(.*) "?b/\1', names)
    shown = mark.lstrip() + hunks or facts  # With no hunk: a rename, a mode or a binary file.
    return {
        "path": same[1] if same else names.removeprefix("a/").replace(" b/", " → ", 1),
        "lines": list(_numbered(shown)) if mark else [Line("", each) for each in shown.splitlines()],
        "added": signs.count("+"),
        "removed": signs.count("-"),
    }


def _numbered(hunks: str) -> Iterator[Line]:
    old = new = 0
    for text in hunks.split("\n"):
        if heading := HUNK.match(text):
            old, new = map(int, heading.groups())
        if kind := KINDS.get(text[:1]):
            yield Line(kind, text[1:], old if kind == "removed" else new)
            old, new = old + (kind != "added"), new + (kind != "removed")
        else:
            yield Line("", text)
