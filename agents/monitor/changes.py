"""What has changed in a session's folder, which need not be a worktree of ours."""

import contextlib
import os
import re
import tempfile
from dataclasses import dataclass

from django.utils.translation import gettext as _

from agents.worktrees.bases import fork_point
from agents.worktrees.checkpoints.content import working_tree
from agents.worktrees.checkpoints.store import saving_git
from agents.worktrees.models import Worktree
from tasks.lib.errors import Refused
from tasks.lib.git import GitError, git, resolve_commit
from tasks.lib.text import clip, storable

PATCH_LENGTH, FILES_LENGTH = 500_000, 6000


@dataclass
class Changes:
    base: str = ""
    files: str = ""
    patch: str = ""
    is_cut: bool = False
    # Why there is no diff to give.
    problem: str = ""

    def by_file(self) -> list[dict[str, object]]:
        """Split the patch by file, for `ui/_diff.html`."""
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
        "patch": shown,
        "added": signs.count("+"),
        "removed": signs.count("-"),
    }
