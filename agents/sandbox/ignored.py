"""Shows a checkout without its ignored files, such as `.env`."""

import os
from pathlib import Path

from agents.sandbox.view import Mode, View
from tasks.lib.git import run_git

# A folder with no more entries than this is rebuilt from them. Each mount slows the start.
MOST_ENTRIES, MOST_MOUNTS = 60, 400


def show_without_ignored(view: View, top: Path, chosen: list[Path]) -> None:
    """Show the hidden checkout `top`, unless it has too many ignored files. `chosen` paths are left alone.

    An editor saves by renaming, which would lift a cover from one file. So its folder is rebuilt without it instead.
    """
    listing = run_git(top, "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
    if listing.returncode or view.mode_at(top) != Mode.EMPTY:
        return
    ignored = {top / name for name in os.fsdecode(listing.stdout).split("\0")[:-1]} | _in_submodules(top)
    ignored = {path for path in ignored if ignored.isdisjoint(path.parents)}
    with_files = {path.parent for path in ignored if not path.is_dir()}
    rebuilt = {top, *(folder for folder in with_files if len(os.listdir(folder)) <= MOST_ENTRIES)}
    shown = [path for folder in rebuilt for path in folder.iterdir() if path not in ignored and path not in rebuilt]
    covered = [path for path in ignored if path.parent not in rebuilt and not path.is_symlink()]
    if len(shown) + len(covered) > MOST_MOUNTS:
        return
    for path in (*rebuilt, *shown, *covered):
        if path.name == ".git" or view.has(path) or any(map(path.is_relative_to, chosen)):
            continue
        if path in rebuilt or (path in ignored and path.is_dir()):
            view.put(path, Mode.EMPTY)
        elif path.is_symlink():
            view.put(path, Mode.LINK, Path(os.readlink(path)))
        else:
            view.put(path, Mode.READ, Path(os.devnull) if path in ignored else path)


def _in_submodules(top: Path) -> set[Path]:
    """Return the submodules' folders. Git lists no ignored file in them, so they are left out whole."""
    if not (top / ".gitmodules").exists():
        return set()
    paths = run_git(top, "config", "-z", "--file", ".gitmodules", "--get-regexp", r"\.path$").stdout
    named = {top / each.partition("\n")[2] for each in os.fsdecode(paths).split("\0")[:-1]}
    return {path for path in named if path.is_dir() and ".." not in path.parts and path.is_relative_to(top)} - {top}
