"""Hides the user's checkout from a check, and lets its paths lead to the worktree that is being checked."""

import os
from pathlib import Path

from agents.sandbox import machine
from agents.sandbox.view import Mode, View, real


def stand_in_for_checkout(view: View, checkout: Path, worktree: Path, env: dict[str, str]) -> None:
    """Git's own folder and a virtualenv stay, since neither is the project's source."""
    if (
        checkout == worktree
        or not checkout.is_dir()
        or any(real(home).is_relative_to(checkout) for home in machine.homes(env))
    ):
        return
    kept = [each for each in checkout.iterdir() if each.name == ".git" or _is_tooling(each)]
    if machine.OWN_CODE.is_relative_to(checkout) and not any(map(machine.OWN_CODE.is_relative_to, kept)):
        return  # The sandbox itself is started from there.
    view.put(checkout, Mode.EMPTY)
    for path in kept:
        view.show(path)
    shown = {mount.path.relative_to(checkout).parts[:1] for mount in view if mount.path.is_relative_to(checkout)}
    for name in os.listdir(worktree):
        if (name,) not in shown and name != ".git":
            view.put(checkout / name, Mode.LINK, worktree / name)


def _is_tooling(path: Path) -> bool:
    return any(os.path.exists(path / each) for each in ("pyvenv.cfg", "conda-meta", "objects/pack"))
