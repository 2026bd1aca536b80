"""The folder in which new worktrees are made."""

import contextlib
import os
from pathlib import Path

from django.conf import settings

from agents.options import WORKTREE_ROOT
from tasks.lib.branches import numbered


def link_worktree_folder() -> None:
    """Keep new worktrees out of the hidden ~/.agentic. Below a folder with a leading dot, Express serves no file."""
    usual = Path.home().resolve() / ".agentic" / "worktrees"
    if usual.parent == settings.DATA_DIR and WORKTREE_ROOT.get() == usual and not os.path.lexists(usual):
        target = next(
            each for each in numbered(str(usual.parents[1] / "agentic-worktrees")) if not os.path.lexists(each)
        )
        with contextlib.suppress(OSError):
            os.mkdir(target, 0o700)
            usual.symlink_to(target)
