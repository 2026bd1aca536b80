"""A worktree whose repository was moved, deleted or cloned again. Its folder may be all that is left of the work."""

import contextlib
import os
from pathlib import Path

from django.utils.translation import gettext as _

from agents.worktrees.models import Worktree
from tasks.lib.errors import Refused
from tasks.lib.git import ask_git
from tasks.lib.git_dirs import git_dir_of, has_repository, read_line
from tasks.services.repositories import require_in_place, require_on_disk

# Beside its files in the trash, which is then never emptied of them.
MARK = "not-in-git"
MOST_NEIGHBOURS = 2000


def is_orphan(worktree: Worktree) -> bool:
    if os.path.islink(worktree.path) or not os.path.isfile(Path(worktree.path, ".git")):
        return False
    return not has_repository(worktree.path) or not has_repository(worktree.repository.path)


def require_no_orphan(worktree: Worktree) -> None:
    """Refuse a worktree whose repository is gone. It runs no git, so it may be called in a transaction."""
    if not is_orphan(worktree):
        return
    require_not_just_moved(worktree)
    require_on_disk(worktree.repository)
    cause = _(
        "The repository at %(repository)s no longer knows the worktree %(path)s, as after a new clone; "
        "copy your work from there into a new worktree, and remove this one."
    )
    raise Refused(cause % {"repository": worktree.repository.path, "path": worktree.path})


def require_not_just_moved(worktree: Worktree) -> None:
    """Refuse, naming the new path, if the repository was only renamed and still knows the worktree."""
    old, record = Path(worktree.repository.path), Path("worktrees", git_dir_of(worktree.path).name, "gitdir")
    with contextlib.suppress(OSError):
        for place in sorted(old.parent.iterdir())[:MOST_NEIGHBOURS]:
            if place != old and read_line(git_dir_of(place) / record) == os.path.realpath(f"{worktree.path}/.git"):
                cause = _("The repository was moved from %(old)s to %(new)s; set its new path in Settings.")
                raise Refused(cause % {"old": old, "new": place})


def mark(trash_path: str) -> None:
    Path(trash_path, MARK).touch()


def is_marked(worktree: Worktree) -> bool:
    return bool(worktree.trash_path) and Path(worktree.trash_path, MARK).exists()


def put_back(worktree: Worktree) -> None:
    """Move a removed orphan's folder back to its path, if its repository is there again and knows it."""
    files, folder = Path(worktree.trash_path, "files"), Path(worktree.path)
    if not files.is_dir():  # A removal or a restore was cut off.
        return
    require_in_place(worktree.repository)
    if os.path.lexists(folder):
        raise Refused(_("%(path)s is in the way; move it and try again.") % {"path": folder})
    folder.parent.mkdir(parents=True, exist_ok=True)
    files.rename(folder)
    ask_git(worktree.repository.path, "worktree", "repair")
    if is_orphan(worktree):
        folder.rename(files)
        cause = _("The repository no longer knows that worktree, so it cannot be restored; its files are in %(path)s.")
        raise Refused(cause % {"path": files})
