"""Hides the user's checkout from a check, and lets its paths lead to the worktree that is being checked."""

import os
from pathlib import Path

from agents.sandbox.view import Mode, View, real


def stand_in_for_checkout(view: View, checkout: Path, worktree: Path) -> None:
    """Link the hidden checkout's entries to the worktree's, apart from those that were shown by name."""
    if view.mode_at(checkout) != Mode.EMPTY or not checkout.is_dir():
        return
    shown = {mount.path.relative_to(checkout).parts[:1] for mount in view if mount.path.is_relative_to(checkout)}
    for name in os.listdir(worktree):
        leads_back = (worktree / name).is_symlink() and real(worktree / name).is_relative_to(checkout)
        if (name,) not in shown and name != ".git" and not leads_back:
            view.put(checkout / name, Mode.LINK, worktree / name)


def show_named_environments(view: View, checkout: Path, scripts: str) -> None:
    """Show the checkout's virtualenvs that a command or a hook names. They are not the project's source."""
    for path in checkout.iterdir() if checkout.is_dir() else ():
        if f"/{path.name}/bin/" in scripts and any(
            os.path.exists(path / each) for each in ("pyvenv.cfg", "conda-meta")
        ):
            view.show(path)
